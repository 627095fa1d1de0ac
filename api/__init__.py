"""A wind tunnel for agent workflows: a LangGraph market that survives any crash.

>>> import tickgraph
>>> summary = tickgraph.run("demo", approve="all")
>>> summary.status
'completed'

Each function imports what it needs when it is called, so that `import tickgraph` loads neither LangGraph nor numpy.
"""

from tickgraph.checkpoints.errors import DamagedRunError, InputError, RunError, TickgraphError
from tickgraph.comparing import compare
from tickgraph.evaluating import dataset, evaluate
from tickgraph.execution import approve, fork, resume, run
from tickgraph.experiments import bench, sweep
from tickgraph.features.committee.study.functions import oversight_run, oversight_score
from tickgraph.inspection import list_runs, list_scenarios, read_prices, scenario_text, status, verify
from tickgraph.runtime.approvals import Decision, Question
from tickgraph.runtime.reports.summary import RunSummary, Verification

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
    "compare",
    "dataset",
    "evaluate",
    "fork",
    "list_runs",
    "list_scenarios",
    "oversight_run",
    "oversight_score",
    "read_prices",
    "resume",
    "run",
    "scenario_text",
    "status",
    "sweep",
    "verify",
]
