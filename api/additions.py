"""Finds the commands and functions that installed workflows add to tickgraph's own."""

import contextlib
from collections.abc import Iterator
from typing import Literal

from tickgraph.runtime.installed import workflows


def added_by_workflows(what: Literal["commands", "functions"]) -> Iterator[tuple[str, str]]:
    """Yield each name with its `package.module:name`, the default workflow's first.

    A workflow is imported only when it is reached, and one that is broken is passed over.
    """
    for workflow in workflows():
        added: dict[str, str] = {}
        with contextlib.suppress(Exception):
            added = {str(name): target for name, target in getattr(workflow, what)().items()}
        yield from added.items()
