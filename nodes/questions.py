"""What a person can be asked, and what an answer may change."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, JsonValue

from ..checkpoints.errors import InputError
from ..market.units import MAX_PRICE, on_grid
from ..runtime.approvals import STOPS_THE_RUN, Decision, Question, with_plain_edits
from ..runtime.settings.fields import Number, Settings, nearest
from ..runtime.settings.problems import validate
from ..runtime.settings.refusals import visible
from ..scenarios.events import Event, EventFile
from ..scenarios.history import History
from ..scenarios.risk import Shares

_OWN_KINDS = ("shock", "risk_limits", "data_file", "runaway", "large_order")
_SHOCK_KEYS = ("news", "value_change", "volatility", "liquidity", "correlation", "duration")


class OrderEdit(Settings):
    """What an answer may change in a large order."""

    quantity: Shares
    price: Number = Field(gt=0, le=MAX_PRICE)


def about_event(tick: int, path: str, event: Event) -> Question:
    """Return the question whether the event at the scenario's key `path` may happen."""
    editable = {key: value for key, value in _flat(event).items() if key in _SHOCK_KEYS or key.startswith("risk.")}
    return Question(
        tick=tick,
        kind="risk_limits" if event.risk else "shock",
        subject=path,
        summary=f"Let this happen: {_describe(event)}?",
        if_rejected="The event does not happen, and its headline is not published.",
        editable=editable,
    )


def about_file(tick: int, source: int, file: EventFile) -> Question:
    """Return the question whether the event file with the number `source` may be used."""
    return Question(
        tick=tick,
        kind="data_file",
        subject=f"event_files.{source}",
        summary=f"Use the {len(file.events)} events in the outside file {visible(file.file)}?",
        if_rejected="The run goes on without them.",
        details={"file": file.file, "sha256": file.sha256},
    )


def about_history(tick: int, asset: int, symbol: str, history: History) -> Question:
    """Return the question whether an asset may follow its price history."""
    days = f"{len(history.dates):,} days of prices, from {history.dates[0]} to {history.dates[-1]},"
    where = f"the outside file {visible(history.file)}" if history.file else "the scenario"
    return Question(
        tick=tick,
        kind="data_file",
        subject=f"assets.{asset}.history",
        summary=f"Let {symbol} follow the {days} in {where}?",
        if_rejected=STOPS_THE_RUN,
        details={"file": history.file, "sha256": history.sha256},
    )


def about_runaway(tick: int, symbol: str, move: float, ticks: int) -> Question:
    """Return the question whether to go on after a price has moved by the fraction `move` in so many ticks."""
    return Question(
        tick=tick,
        kind="runaway",
        subject=symbol,
        summary=f"{symbol} has moved {move:+.1%} in {ticks} ticks. Go on?",
        if_rejected=STOPS_THE_RUN,
        details={"move": round(move, 6)},
    )


def about_order(
    tick: int, subject: str, agent: str, side: str, symbol: str, order: OrderEdit, tick_size: float
) -> Question:
    """Return the question whether a large order may go to the exchange."""
    return Question(
        tick=tick,
        kind="large_order",
        subject=subject,
        summary=f"Let {agent} {side} {order.quantity:,} {symbol} at {order.price:g}, "
        f"worth {order.quantity * order.price:,.0f}?",
        if_rejected="The order is rejected, and the run goes on.",
        details={"agent": agent, "side": side, "symbol": symbol, "tick_size": tick_size},
        editable=order.model_dump(),
    )


def edited(event: Event, decision: Decision) -> Event:
    """Return the event with the decision's edits made."""
    return Event.model_validate(_nested(_flat(event) | decision.edits)) if decision.edits else event


def checked(question: Question, decision: Decision) -> Decision:
    """Return the decision with its edits under their full keys and in their proper types, or raise `InputError`."""
    if not (decision.edits and decision.approved and question.kind in _OWN_KINDS):
        return with_plain_edits(question, decision)
    edits = {_full_key(question, key): value for key, value in decision.edits.items()}
    values = question.editable | edits
    if question.kind == "large_order":
        order, tick_size = validate(OrderEdit, values, "the edit"), float(str(question.details["tick_size"]))
        if not on_grid(order.price, tick_size):
            raise InputError(f"the edit: price {order.price} is not a multiple of the tick size, {tick_size:g}.")
        values = order.model_dump()
        # The rules may have cut the order to what was shown, and at another price they could let more through.
        edits.setdefault("quantity", order.quantity)
    else:
        values = _flat(validate(Event, _nested({"tick": question.tick, **values}), "the edit"))
    return decision.model_copy(update={"edits": {key: values[key] for key in edits}})


def _full_key(question: Question, key: str) -> str:
    """`max_leverage`, `risk.max_leverage` and `events.2.risk.max_leverage` all name the same thing."""
    for name in question.editable:
        if key in (name, name.rpartition(".")[2], f"{question.subject}.{name}"):
            return name
    advice = nearest(key, list(question.editable)) if question.editable else "It can only be approved or rejected."
    raise InputError(f"{key!r} cannot be edited in this {question.kind} approval. {advice}")


def _flat(event: Event) -> dict[str, JsonValue]:
    values = event.model_dump()
    limits = values.pop("risk") or {}
    return values | {f"risk.{key}": value for key, value in limits.items()}


def _nested(flat: Mapping[str, JsonValue]) -> dict[str, Any]:
    limits = {key.removeprefix("risk."): value for key, value in flat.items() if key.startswith("risk.")}
    return {key: value for key, value in flat.items() if "." not in key} | {"risk": limits or None}


def _describe(event: Event) -> str:
    lasting = [f"{name} x{value:g}" for name in ("volatility", "liquidity") if (value := getattr(event, name)) != 1]
    if event.correlation is not None:
        lasting.append(f"correlation {event.correlation:g}")
    parts = [f"value of {event.symbol or 'every asset'} {event.value_change:+.1%}"] if event.value_change else []
    if lasting:
        parts.append(f"{' and '.join(lasting)} for {event.duration} ticks")
    if event.risk:
        parts += [f"{key} becomes {value:g}" for key, value in event.risk.model_dump(exclude_none=True).items()]
    if event.news:
        quoted = visible(" ".join(event.news.splitlines())).replace('"', '\\"')
        parts.append(f'headline "{quoted}"')
    return "; ".join(parts) or "an event with no effect"
