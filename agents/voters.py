"""A committee's three voters, as rules and as a model. None of them is shown another's vote."""

from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from ..runtime.gateway import Turn, TurnFailedError
from ..runtime.models.chat import Chat
from ..runtime.models.loop import REPAIRS, repair, spec
from ..runtime.models.question import Question
from ..runtime.models.replies import broken_calls, why_no_call
from ..runtime.tool import Outcome
from ..runtime.trace import NO_CALL
from ..tools.case import Action, Evidence, Need, Terms, Vote, Voter
from ..tools.committee import Ballot, cast_vote
from . import prompts

ATTEMPTS = 1 + REPAIRS

_CALM = 0.6
"""The volatility, in bands, up to which the volatility-averse voter will trade."""


def rule_vote(voter: Voter, evidence: Evidence, terms: Terms) -> Vote:
    """Each voter has a lean, and trades when it passes 1. It is least sure of itself at that edge."""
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
    vote = rule_vote(voter, evidence, terms)
    percent = round(100 * vote.confidence)
    turn.call(cast_vote, voter=voter, action=vote.action, confidence_percent=percent, verification=vote.verification)


def vote_by_model(turn: Turn[Any], chat: Chat, voter: Voter, evidence: Evidence, terms: Terms) -> None:
    """The prompt has no symbol and no date, by which a model could recall what came next."""
    shown, words = evidence.model_dump(exclude={"date"}, exclude_none=True), chat.wording.of
    messages: list[BaseMessage] = [
        SystemMessage(words(prompts.VOTER).format(**terms.model_dump()) + words(prompts.STRATEGIES[voter])),
        HumanMessage(prompts.quoted(shown)),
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
