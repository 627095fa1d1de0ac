from dataclasses import asdict

from langgraph.runtime import Runtime

from ..agents.news_rules import interpret
from ..agents.signals import Company, why_ungrounded
from ..checkpoints.ledger import LogEntry
from ..tools.bulletin import Story
from .context import RunContext
from .state import Newswire, TickUpdate


def interpret_news(state: Newswire, runtime: Runtime[RunContext]) -> TickUpdate:
    """Turn each headline into signals, and drop those that its words do not support."""
    companies = [Company(asset.symbol, asset.name) for asset in runtime.context.scenario.assets]
    stories, log = [], []
    for text in state["headlines"]:
        log.append(LogEntry("news", {"text": text}))
        grounded = []
        for signal in interpret(text, companies):
            if reason := why_ungrounded(signal, text, companies):
                log.append(LogEntry("signal_dropped", {**asdict(signal), "reason": reason}))
            else:
                log.append(LogEntry("signal", asdict(signal)))
                grounded.append(signal)
        stories.append(Story(state["tick"], text, grounded))
    return {"stories": stories, "log": log}
