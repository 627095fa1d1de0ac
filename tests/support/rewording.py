"""A later version of tickgraph, in which every instruction and every tool's description has other words."""

import contextlib
from unittest import mock

from tickgraph.agents import prompts
from tickgraph.features.committee.tools import COMMITTEE_TOOLS
from tickgraph.tools.catalogue import TOOLS

MARK = "Kindly:"


@contextlib.contextmanager
def reworded():
    with contextlib.ExitStack() as stack:
        for name in ("TRADER", "MARKET_MAKER", "NEWS_INTERPRETER", "NARRATOR", "VOTER", "TURN", "NOTES"):
            stack.enter_context(mock.patch.object(prompts, name, f"{MARK} {getattr(prompts, name)}"))
        for tool in (TOOLS | COMMITTEE_TOOLS).values():
            stack.enter_context(mock.patch.dict(vars(tool), description=f"{MARK} {tool.description}"))
        yield
