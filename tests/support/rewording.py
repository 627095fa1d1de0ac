"""A later version of tickgraph, in which every instruction and every tool's description has other words."""

import contextlib
from unittest import mock

from support.features import has
from tickgraph.agents import prompts
from tickgraph.tools.catalogue import TOOLS

MARK = "Kindly:"


@contextlib.contextmanager
def reworded():
    texts = [(prompts, name) for name in ("TRADER", "MARKET_MAKER", "NEWS_INTERPRETER", "NARRATOR", "TURN", "NOTES")]
    tools = list(TOOLS.values())
    if has("committee"):
        from tickgraph.features.committee import CommitteeFeature, voters

        texts, tools = [*texts, (voters, "VOTER")], [*tools, *CommitteeFeature().tools(None)]
    with contextlib.ExitStack() as stack:
        for module, name in texts:
            stack.enter_context(mock.patch.object(module, name, f"{MARK} {getattr(module, name)}"))
        for tool in tools:
            stack.enter_context(mock.patch.dict(vars(tool), description=f"{MARK} {tool.description}"))
        yield
