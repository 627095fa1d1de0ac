"""The node that reads the tick's headlines, by rule or with a model."""

from dataclasses import asdict

from langgraph.runtime import Runtime

from ..agents import news_model, news_rules
from ..agents.signals import Company, why_ungrounded
from ..graph.context import RunContext
from ..graph.ledger import LogEntry
from ..graph.state import Newswire, TickUpdate
from ..runtime.gateway import TurnFailedError
from ..runtime.models.chat import Chat
from ..tools.bulletin import Signal, Story
from .traders import failed_turn

INTERPRETER = "news_interpreter"


def interpret_news(state: Newswire, runtime: Runtime[RunContext]) -> TickUpdate:
    """Turn each headline into signals, and drop those that its words do not support."""
    run, tick = runtime.context, state["tick"]
    companies = [Company(asset.symbol, asset.name) for asset in run.scenario.assets]
    stories, log = [], []
    for text in state["headlines"]:
        log.append(LogEntry("news", {"text": text}))
        grounded: list[Signal] = []
        try:
            for signal in _read(run, tick, text, companies):
                again = any(kept.symbol == signal.symbol for kept in grounded)  # traders add signals up
                if reason := "its company already has a signal" if again else why_ungrounded(signal, text, companies):
                    log.append(LogEntry("signal_dropped", {**asdict(signal), "reason": reason}))
                else:
                    log.append(LogEntry("signal", asdict(signal)))
                    grounded.append(signal)
        except TurnFailedError as failure:
            log.append(failed_turn(INTERPRETER, "model", 1, failure))
        stories.append(Story(tick, text, grounded))
    return {"stories": stories, "log": log}


def _read(run: RunContext, tick: int, text: str, companies: list[Company]) -> list[Signal]:
    if (alias := run.scenario.news.model) is None:
        return news_rules.interpret(text, companies)
    chat = Chat(run.models, alias, tick, INTERPRETER, INTERPRETER, news_model.MAX_CALLS)
    return news_model.interpret(chat, text, companies)
