"""A language model in a trader's or a market maker's seat."""

from pydantic import Field, model_validator

from ..runtime.models.chat import Chat
from ..runtime.models.loop import converse
from ..runtime.settings.fields import Name, SettingError, Settings
from ..scenarios.risk import Fraction
from ..scenarios.schema import Trader as AnyTrader
from ..tools.offer import shortened
from . import prompts
from .briefed import Prompted, Recollection
from .deciding import decide_orders
from .fundamental import Fundamental
from .market_maker import MarketMaker
from .trader import Seat, Trader, trader_kind

RULE = "rule"


class Routing(Settings):
    """Which turns are routine, and who takes them in the model's place."""

    routine: Name = Field(RULE, description="Who takes routine turns: `rule`, or a name in `models`.")
    policy: AnyTrader | None = Field(None, description="The rule. Unset, a fundamental trader or a market maker.")
    near_limit: Fraction = Field(0.8, description="The share of a risk limit from which a turn is not routine.")

    @model_validator(mode="after")
    def _policy_is_a_rule(self) -> "Routing":
        if self.policy and self.policy.solo:
            raise SettingError(("policy", "kind"), "expected a rule, such as fundamental or momentum")
        return self


@trader_kind("model")
class ModelTrader(Prompted):
    routing: Routing | None = Field(None, description="Unset, its model takes every turn.")

    def models_named(self) -> dict[tuple[str, ...], str]:
        cheap = self.routing.routine if self.routing else RULE
        return super().models_named() | ({} if cheap == RULE else {("routing", "routine"): cheap})

    def act(self, seat: Seat, past: Recollection) -> None:
        routing = self.routing
        cues = seat.cues(past.last_turn, routing.near_limit) if routing else []
        route = routing.routine if routing and not cues else self.model
        if routing and route == RULE:
            seat.turn.routed("rule", RULE, cues)
            default = MarketMaker(kind="market_maker") if seat.makes_markets else Fundamental(kind="fundamental")
            (routing.policy if isinstance(routing.policy, Trader) else default).take_turn(seat)
            return
        chat = seat.chat(route, self.max_calls)
        seat.turn.routed("model", chat.route, cues)
        if chat.decides:
            self._decide(seat, past, chat)
        else:
            # An own agent keeps the whole schemas, since its recorded replies are found only by the exact request.
            opening, tools = self.briefing(seat, past, chat)
            converse(seat.turn, chat, opening, shortened(tools))

    def _decide(self, seat: Seat, past: Recollection, chat: Chat) -> None:
        trader = prompts.DECIDING_MANDATED if seat.sitting else prompts.DECIDING_TRADER
        instructions, lines = self._opening(seat, chat, prompts.DECIDING_MARKET_MAKER if seat.makes_markets else trader)
        lines += prompts.turn_lines(chat.wording, seat.introduction(), seat.tick, past.notes)
        decide_orders(seat, chat, instructions, lines, self.reads_first)
