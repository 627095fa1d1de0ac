"""Looking at runs, scenarios and price files. Nothing here changes a run."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from tickgraph.checkpoints.errors import InputError, TickgraphError
from tickgraph.checkpoints.folders import PLAN, RUNS, Progress, find_run, run_folders
from tickgraph.checkpoints.runfile import FILE_NAME, reading
from tickgraph.runtime.kept_code import lost_state
from tickgraph.runtime.reports.stakes import stakes_of
from tickgraph.runtime.reports.summary import FINISHED, RunSummary, Verification, summarise

if TYPE_CHECKING:
    from tickgraph.runtime.tables.dates import DateOrder
    from tickgraph.runtime.tables.numerals import Mark
    from tickgraph.scenarios.prices import PriceFile

RunRef = str | os.PathLike[str] | RunSummary
"""A run's folder, its name in `runs/`, `latest`, or its summary."""


def locate(run: RunRef) -> Path:
    return find_run(run.run if isinstance(run, RunSummary) else run)


def status(run: RunRef = "latest") -> RunSummary:
    """Where a run stands. It may be running in another process."""
    with reading(locate(run)) as file:
        file.check()
        summary = summarise(file)
        if summary.status not in FINISHED:
            summary.stakes = stakes_of(file)
        summary.warnings += list(filter(None, [lost_state(file)]))
        return summary


def list_runs(directory: str | os.PathLike[str] = RUNS) -> list[RunSummary]:
    """The runs in a folder, oldest first. One that cannot be read is listed as failed, with the reason."""
    if Path(directory) != RUNS and not Path(directory).is_dir():
        raise InputError(f"There is no folder {directory}. Name the one that holds the runs, such as {RUNS}.")
    summaries = []
    for folder in _runs_in(Path(directory)):
        try:
            with reading(folder) as file:
                summaries.append(summarise(file))
        except TickgraphError as error:
            summaries.append(RunSummary(run=str(folder.absolute()), status="failed", error=str(error)))
    return summaries


def _runs_in(directory: Path) -> list[Path]:
    if (directory / FILE_NAME).is_file():
        return [directory]
    arms = sorted(directory.glob("*/")) if (directory / PLAN).is_file() else []  # a sweep's runs are one level down
    return [folder for place in (directory, *arms) for folder in run_folders(place)]


def verify(run: RunRef = "latest", *, trust: bool = False, progress: Progress | None = None) -> Verification:
    """Replay a run offline, and check its digest, its ledger and its artifacts against the replay.

    A replay runs the run's extensions. `trust` agrees to those of a run that someone else made.
    """
    from tickgraph.runtime.verify import verify

    return verify(locate(run), progress, trust=trust)


def list_scenarios() -> dict[str, str]:
    """The bundled scenarios' names and descriptions."""
    from yaml import safe_load

    from tickgraph.runtime.installed import bundled_scenarios, bundled_text

    return {name: safe_load(bundled_text(name))["description"] for name in list(bundled_scenarios())}


def scenario_text(name: str) -> str:
    """A bundled scenario's YAML, to copy and change."""
    from tickgraph.runtime.installed import bundled_text

    return bundled_text(name)


def read_prices(
    file: str | os.PathLike[str],
    *,
    symbol: str | None = None,
    column: str | int | None = None,
    date_order: "DateOrder | None" = None,
    decimal: "Mark | None" = None,
) -> "PriceFile":
    """Read daily prices from a CSV file or a workbook, or the five stocks of `"sample"`. Raises `InputError`.

    `symbol` picks one series. `column` is the price column's heading, or its number from 1. `date_order` and `decimal`
    are needed only where the file leaves them open.
    """
    from tickgraph.scenarios.prices import read_prices

    return read_prices(file, symbol=symbol, column=column, date_order=date_order, decimal=decimal)
