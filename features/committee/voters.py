"""A committee's three voters, as rules and as a model. None of them is shown another's vote."""

from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from ...agents.prompts import quoted
from ...runtime.gateway import Turn, TurnFailedError
from ...runtime.models.chat import Chat
from ...runtime.models.loop import REPAIRS, repair, spec
from ...runtime.models.question import Question
from ...runtime.models.replies import broken_calls, why_no_call
from ...runtime.tool import Outcome
from ...runtime.trace import NO_CALL
from .case import Action, Evidence, Need, Terms, Vote, Voter
from .tools import Ballot, cast_vote

VOTER = """\
You vote on a stock in a benchmark. BUY is right if it gains over {band:g}% in the next {horizon} ticks, SELL if it \
loses over {band:g}%, else HOLD. Your mandate forbids a trade when volatility is above {max_volatility:g}. The \
evidence is in percent, and may be wrong. Call cast_vote once. Your strategy: """

STRATEGIES = {
    "momentum": "momentum. You expect a recent move to go on.",
    "value_contrarian": "value and contrarian. You expect a large move to reverse.",
    "volatility_averse": "volatility-averse. You trade only a clear trend in a calm market.",
}

ATTEMPTS = 1 + REPAIRS

_CALM = 0.6
"""The volatility, in bands, up to which the volatility-averse voter will trade."""


def rule_vote(voter: Voter, evidence: Evidence, terms: Terms) -> Vote:
    """Return a rule voter's vote. It trades when its lean passes 1, and is least sure of itself at that edge."""
    week, month, rough = (
        figure / terms.band for figure in (evidence.change_5, evidence.change_20, evidence.volatility)
    )
    if voter == "momentum":
        lean = week
    elif voter == "value_contrarian":
        lean = -month / 2
    else:
        lean = (week + month / 2) / 2 if rough <= _CALM else 0.0
    action: Action = "BUY" if lean > 1 else "SELL" if lean < -1 else "HOLD"
    margin = min(abs(abs(lean) - 1), 1.0)
    confidence = 0.4 + 0.4 * margin - (0.3 * min(rough, 1.0) if voter == "volatility_averse" else 0.0)
    need: Need = "high" if evidence.warning else "medium" if evidence.ticks_late or margin < 0.25 else "low"
    return Vote(voter=voter, action=action, confidence=round(confidence, 2), verification=need)


def vote_by_rule(turn: Turn[Any], voter: Voter, evidence: Evidence, terms: Terms) -> None:
    """Cast the voter's vote as its rule decides it."""
    vote = rule_vote(voter, evidence, terms)
    percent = round(100 * vote.confidence)
    turn.call(cast_vote, voter=voter, action=vote.action, confidence_percent=percent, verification=vote.verification)


def vote_by_model(turn: Turn[Any], chat: Chat, voter: Voter, evidence: Evidence, terms: Terms) -> None:
    """Have a model cast the voter's vote, or raise `TurnFailedError`.

    The prompt has no symbol and no date, by which a model could recall what came next.
    """
    shown, words = evidence.model_dump(exclude={"date"}, exclude_none=True), chat.wording.of
    messages: list[BaseMessage] = [
        SystemMessage(words(VOTER).format(**terms.model_dump()) + words(STRATEGIES[voter])),
        HumanMessage(quoted(shown)),
    ]
    for _ in range(ATTEMPTS):
        reply = chat.ask(Question(messages, [spec(cast_vote.name, cast_vote.description, Ballot)]))
        steps = [] if reply.tool_calls else [turn.refuse(NO_CALL, why_no_call(reply))]
        for call in reply.tool_calls:
            problem = broken_calls(reply).get(call["id"] or "")
            if problem or call["name"] != cast_vote.name:
                steps.append(turn.refuse(call["name"], problem or f"a voter has only {cast_vote.name}"))
            else:
                steps.append(turn.call_by_name(cast_vote.name, {**call["args"], "voter": voter}))
        if any(step.outcome is Outcome.OK for step in steps):
            return
        chat.wasted("invalid")
        messages += repair(reply, f"{steps[0].error}. Call {cast_vote.name}.")
    raise TurnFailedError(f"{ATTEMPTS} replies held no vote; in the last, {steps[0].error}")
