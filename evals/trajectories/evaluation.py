"""`tickgraph eval`: a run's scores, held against thresholds, and uploaded if that is asked for."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path

from ...checkpoints.folders import Progress
from ...checkpoints.runfile import RunFile, reading
from ...runtime.reports.result import Part
from ...runtime.reports.summary import summarise
from ...runtime.reports.table import ResultTable
from ...runtime.rubric import rubric_of
from ...runtime.settings.fields import Settings, ToolName
from ...runtime.settings.problems import validate
from ..evaluators import METRICS, Verdict, forbidden_executed
from .custom_evaluators import CustomEvaluator
from .scores import PROCEDURE_ONLY, Experiment, Report
from .scoring import full_scores
from .thresholds import Bound, Threshold, judge, limits
from .turns import AgentTurn

_EXECUTED = forbidden_executed.__name__


class _Forbidden(Settings):
    forbid: list[ToolName]


class Evaluation(Report):
    """A run's scores, with the thresholds that they were held to."""

    run: str
    scenario: str
    status: str
    thresholds: list[Threshold]
    passed: bool
    """Whether every threshold is met. With none, it is."""
    experiment: Experiment | None = None

    def in_words(self) -> str:
        return f"{self.scenario}{'' if self.passed else ', a threshold missed'}; {super().in_words()}"

    def in_detail(self) -> Sequence[Part]:
        rows = [[turn.agent, turn.kind, " ".join(turn.reasons), str(turn.tick)] for turn in self.worst_turns]
        worst = ResultTable(title="Worst turns", headers=["agent", "kind", "why", "tick"], rows=rows, words=3)
        return [PROCEDURE_ONLY, *super().in_detail(), worst, *(each.in_words() for each in self.thresholds)]


def evaluate(
    folder: Path,
    evaluators: Sequence[str | Callable[..., object]],
    bounds: Mapping[Bound, Mapping[str, float | str]],
    upload: bool,
    progress: Progress | None,
    forbid: Sequence[str] = (),
) -> Evaluation:
    """Score the run in a folder with the built-in and the given evaluators, check its `bounds`, and maybe `upload`.

    The tools in `forbid` are scored as forbidden to all, and then no forbidden call may have run, unless `bounds` say.
    """
    wanted = [(bound, key, limit) for bound, given in bounds.items() for key, limit in limits(given).items()]
    if forbid and not any(key.rpartition(".")[2] == _EXECUTED for key in bounds.get("max", ())):
        wanted.append(("max", _EXECUTED, 0))
    forbid = validate(_Forbidden, {"forbid": list(forbid)}, "eval").forbid
    own = [CustomEvaluator(source) for source in dict.fromkeys(evaluators)]
    if upload:  # agentevals is slow to import
        from . import langsmith_export

        langsmith_export.require_key()

    def further(case: AgentTurn) -> list[Verdict]:
        return [verdict for evaluator in own for verdict in evaluator(case)]

    with reading(folder) as file:
        file.check()
        summary, rubric = summarise(file), rubric_of(file).forbidding(forbid)
        _warn_of_misspellings(file, forbid)
        on_tick = (lambda tick: progress(folder, tick, rubric.last_tick)) if progress else None
        report = full_scores(file, rubric, further if own else None, on_tick=on_tick)
        dataset = langsmith_export.dataset_of(file, rubric) if upload else None

    rates = {metric: not metric.startswith("forbidden") for metric in [*METRICS, *rubric.rates]}
    rates |= {metric: False for _, scores in report.parts() for metric in scores.counts if metric not in rates}
    thresholds = [each for bound, key, limit in wanted for each in judge(report, bound, key, limit, rates)]
    return Evaluation(
        **dict(report),
        run=summary.run,
        scenario=summary.scenario,
        status=summary.status,
        thresholds=thresholds,
        passed=all(threshold.passed for threshold in thresholds),
        experiment=dataset
        and langsmith_export.upload(
            dataset, folder.absolute().name, [*langsmith_export.turn_evaluators(), *(each.function for each in own)]
        ),
    )


def _warn_of_misspellings(file: RunFile, forbidden: Sequence[str]) -> None:
    """A forbidden tool that was never called passes, and so would a slip in its name."""
    shapes = (json.loads(text) for (text,) in file.stream("select distinct shapes from trace")) if forbidden else ()
    called = {tool for each in shapes for steps, *_ in each for tool, _ in steps}
    for name in set(forbidden) - called:
        for meant in get_close_matches(name, called - set(forbidden), n=1, cutoff=0.8):
            logging.getLogger("tickgraph").warning("Nobody called %r. Did you mean %r, which was called?", name, meant)
