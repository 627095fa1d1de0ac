"""Plays the runs of a study that are not yet finished, then scores what their files hold."""

import os
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ....checkpoints.errors import InputError
from ....checkpoints.files import write_whole
from ....checkpoints.folders import PLAN, Progress
from ....checkpoints.runfile import FILE_NAME, reading
from ....evals.batch.plan_folder import announce_reuse, batch_folder, check_model_options
from ....runtime import lifecycle
from ....runtime.access import Access
from ....runtime.approvals import Approver, approver_for
from ....runtime.reports.summary import summarise
from ....runtime.settings.scenario import Scenario
from ....scenarios.prices import PriceFile
from .. import ESCALATION
from ..escalations import simulated_review
from ..records import cases_of
from .card import card, caveats, findings
from .log import steps_csv
from .plots import saved
from .protocol import SIGNAL, Data, Protocol, StudyPlan, corrections_in, history_of, scenario_of, stretches
from .report import OversightReport
from .scoring import check_budget, score
from .steps import read_steps

MAX_SEED = 10**12


def planned(
    prices: PriceFile,
    reading: Mapping[str, str | None],
    *,
    episodes: int | None,
    budget: int,
    seed: int,
    model: str | None,
    overrides: Mapping[str, Any],
) -> StudyPlan:
    """Return the plan of a study on these prices, or raise `InputError`. Nothing is played."""
    check_budget(budget)
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed is {seed}. Give a number from 0 to {MAX_SEED:,}.")
    protocol, corrections = Protocol(), corrections_in(overrides, prices.series)
    plan = StudyPlan(
        version=version("tickgraph"),
        data=Data(file=Path(prices.file).name, sha256=prices.sha256),
        reading={option: value for option, value in reading.items() if value is not None},
        seed=seed,
        budget=budget,
        model=model,
        overrides={key: value for key, value in overrides.items() if key not in corrections},
        corrections=corrections,
        protocol=protocol,
        stretches=stretches(prices.series, episodes, protocol.days),
    )
    series = {each.symbol: each for each in prices.series}
    for stretch in plan.stretches.values():
        history_of(plan, stretch, series[stretch.symbol])  # a doubtful price is refused before any run is played
    return plan


def study(
    plan: StudyPlan,
    prices: PriceFile,
    *,
    out: str | os.PathLike[str] | None,
    approve: str | Approver,
    base_url: str | None,
    trust: bool,
    progress: Progress | None,
) -> OversightReport:
    """Play the plan's unfinished runs, write the study's files, and return its report."""
    check_model_options(plan.model, base_url, plan.overrides)
    access, approver = Access(plan.model, base_url, trust=trust), _reviewer(approve)
    series = {each.symbol: each for each in prices.series}

    def load(name: str) -> Scenario:
        return lifecycle.load(scenario_of(plan, name, series[plan.stretches[name].symbol]), plan.overrides, access)

    if out is None or not (Path(out) / PLAN).exists():
        load(next(iter(plan.stretches)))  # a bad setting or a missing key is refused before there is a folder
    with batch_folder("oversight", plan, out) as folder:
        done, total = 0, sum(each.episodes for each in plan.stretches.values())

        def report(run: Path, committed: int, ticks: int) -> None:
            if progress:
                progress(folder, done + committed // plan.protocol.days, total)

        announce_reuse(sum((folder / name / FILE_NAME).exists() for name in plan.stretches), folder)
        runs, cases = [], {}
        for name, stretch in plan.stretches.items():
            place = folder / name
            report(place, 0, 0)
            with lifecycle.open_or_create_run(place, access, partial(load, name)) as run:
                lifecycle.play(run, approver, report)
            with reading(place) as file:
                runs.append(summarise(file))
                cases[name] = cases_of(file)
            if question := runs[-1].pending:
                where = str(folder.absolute())
                return OversightReport(status="waiting", folder=where, pending={name: question}, budget=plan.budget)
            done += stretch.episodes

        write_whole(folder / "steps.csv", steps_csv(plan.protocol, cases))
        scores = score(read_steps(folder / "steps.csv", "point"), plan.budget, judged=[SIGNAL])
        every_case = [case for heard in cases.values() for case in heard]
        scores.notes += [*findings(plan, prices), *caveats(plan, runs, every_case)]
        write_whole(folder / "card.md", card(plan, prices, runs, every_case, scores).encode())
        return saved(scores, folder)


def _reviewer(approve: str | Approver) -> Approver:
    """`all` means that nobody is waited for, which for an escalation is the simulated reviewer's job."""
    approver = approver_for(approve)
    return lambda asked: simulated_review(asked) if approve == "all" and asked.kind == ESCALATION else approver(asked)
