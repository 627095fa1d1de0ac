"""Three voters, an abstention layer, and an overseer with a small budget of interventions."""

from typing import ClassVar

import numpy as np

from ...agents.rules import to_shares
from ...agents.trader import Seat, Trader, trader_kind
from ...runtime.gateway import TurnFailedError
from ...runtime.models.chat import Chat
from ...tools.account import query_position, write_event
from ...tools.observing import read_market_state
from ...tools.trading import calculate_risk, submit_order_or_hold
from .case import VOTERS, Evidence, Oversight, Terms
from .evidence import CLOSES_NEEDED
from .settings import CommitteeSettings
from .tools import Assessment, Dossier, assess_votes, oversee, read_evidence
from .voters import ATTEMPTS, vote_by_model, vote_by_rule

_MAX_CALLS = 2 * len(VOTERS) * ATTEMPTS


@trader_kind("committee")
class Committee(CommitteeSettings, Trader):
    closes_read: ClassVar[int] = CLOSES_NEEDED
    """How far its evidence reaches back into a history, all of which must therefore be real."""

    def take_turn(self, seat: Seat) -> None:
        turn, chat = seat.turn, None
        if self.model:
            turn.routed("model", self.model, [])
            chat = seat.chat(self.model, _MAX_CALLS)
        market = turn.call(read_market_state)
        account = turn.call(query_position, list_orders=False)
        dossier: Dossier = turn.call(read_evidence).value
        price = market.seen("mid")[:, seat.symbols.index(dossier.symbol)]
        quantity = int(to_shares(self.order_size * np.maximum(account.equity, 0) / price)[0])

        failures = _vote(seat, chat, dossier.evidence, dossier.terms)
        first: Assessment = turn.call(assess_votes).value
        decision = self._oversight(first)
        action = "HOLD" if decision == "abstain" else first.majority
        if clean := turn.call(oversee, decision=decision, quantity=quantity).value.evidence:
            failures += _vote(seat, chat, clean, dossier.terms)
            second: Assessment = turn.call(assess_votes).value
            action = "HOLD" if second.breaches_mandate else second.majority

        order = {} if action == "HOLD" else {"symbol": dossier.symbol, "quantity": quantity}
        turn.call(calculate_risk, side=action.lower(), **order)
        turn.call(submit_order_or_hold, side=action.lower(), order_type="market", **order)
        turn.call(
            write_event, text=f"{action} {dossier.symbol}: the vote was {first.majority}, and I chose to {decision}"
        )
        if failures:
            raise TurnFailedError(failures[0])

    def _oversight(self, votes: Assessment) -> Oversight:
        if votes.reliability >= self.min_reliability or not votes.budget_left:
            return "approve"
        return "verify" if votes.doubtful_evidence else "abstain" if votes.breaches_mandate else "escalate"


def _vote(seat: Seat, chat: Chat | None, evidence: Evidence, terms: Terms) -> list[str]:
    """Return why any voter failed. The others still vote, so that the step is still decided and scored."""
    failures = []
    for voter in VOTERS:
        try:
            if chat:
                vote_by_model(seat.turn, chat, voter, evidence, terms)
            else:
                vote_by_rule(seat.turn, voter, evidence, terms)
        except TurnFailedError as failure:
            failures.append(f"the {voter} voter failed: {failure}")
    return failures
