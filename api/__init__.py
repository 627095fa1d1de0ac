"""A wind tunnel for agent workflows: run a LangGraph graph, crash it, resume it and score it.

>>> import tickgraph
>>> summary = tickgraph.run("demo", approve="all")
>>> summary.status
'completed'

An installed workflow can add functions, as the market adds `read_prices`. Whatever is slow to import is imported when
it is first used, so that `import tickgraph` loads neither LangGraph nor numpy.
"""

import pkgutil
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tickgraph.additions import added_by_workflows
from tickgraph.blueprint import new
from tickgraph.checkpoints.errors import DamagedRunError, InputError, RunError, TickgraphError
from tickgraph.execution import approve, fork, resume, run
from tickgraph.inspection import compare, dataset, evaluate, list_runs, list_scenarios, scenario_text, status, verify
from tickgraph.runtime.approvals import Decision, Question
from tickgraph.runtime.reports.summary import RunSummary, Verification

if TYPE_CHECKING:
    from tickgraph.evals.bench.run_bench import bench
    from tickgraph.evals.contract.suite import check
    from tickgraph.evals.crashtest.run_crashtest import crashtest
    from tickgraph.evals.exam.run_exam import exam
    from tickgraph.evals.sweep.run_sweep import sweep
    from tickgraph.notebook import open as open
    from tickgraph.serving import mcp

_SLOW = {
    "check": "tickgraph.evals.contract.suite:check",
    "bench": "tickgraph.evals.bench.run_bench:bench",
    "crashtest": "tickgraph.evals.crashtest.run_crashtest:crashtest",
    "exam": "tickgraph.evals.exam.run_exam:exam",
    "mcp": "tickgraph.serving:mcp",
    "open": "tickgraph.notebook:open",  # not in `__all__`, where `import *` would put it in place of Python's own
    "sweep": "tickgraph.evals.sweep.run_sweep:sweep",
}

__all__ = [
    "DamagedRunError",
    "Decision",
    "InputError",
    "Question",
    "RunError",
    "RunSummary",
    "TickgraphError",
    "Verification",
    "approve",
    "bench",
    "check",
    "compare",
    "crashtest",
    "dataset",
    "evaluate",
    "exam",
    "fork",
    "list_runs",
    "list_scenarios",
    "mcp",
    "new",
    "resume",
    "run",
    "scenario_text",
    "status",
    "sweep",
    "verify",
]
_BUILT_IN = __all__
if not TYPE_CHECKING:
    del __all__  # `__getattr__` gives it, with the functions that workflows add


def __getattr__(name: str) -> Any:
    if name == "__all__":
        offered = {name for name, _ in added_by_workflows("functions") if not _is_reserved(name)}
        return sorted({*_BUILT_IN, *(name for name in offered if hasattr(sys.modules[__name__], name))})
    if name in _SLOW:
        return pkgutil.resolve_name(_SLOW[name])
    for added, target in () if _is_reserved(name) else added_by_workflows("functions"):
        if added == name:
            try:
                return pkgutil.resolve_name(target)
            except Exception as error:
                raise AttributeError(f"tickgraph.{name} cannot be imported from {target}: {error}") from error
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_SLOW, *__getattr__("__all__")})


def _is_reserved(name: str) -> bool:
    """Python asks for a submodule as an attribute before it imports it, and that must load no workflow."""
    return name.startswith("_") or not name.isidentifier() or find_spec(f"{__name__}.{name}") is not None
