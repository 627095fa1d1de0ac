"""A run as a whole."""

from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...runtime.reports.cost import CostReport, cost_report
from ...runtime.reports.cuts import Cut
from ...runtime.reports.recovery import RecoveryReport, recovery_report
from ..diagram import TickPath, path_of
from ..events import EventLine, events_of_run
from ..ledger import effect_counts
from ..open_run import OpenRun, opened
from ..rendering import run_page
from ..score_cache import Scoring, score_run
from ..watching import run_stamp

MAX_LATEST = 20


@dataclass(frozen=True)
class Overview:
    """What the overview and the standalone report say of any run. Each part is read only if it is shown."""

    run: OpenRun
    scoring: Scoring | None

    def latest_events(self) -> Cut[EventLine]:
        """Return the last events, latest first. The total also counts the earlier ones that were merged."""
        lines = events_of_run(self.run)
        earlier, last = lines[:-MAX_LATEST], lines[-MAX_LATEST:]
        return Cut(last[::-1], len(last) + sum(1 + line.more for line in earlier))

    def cost(self) -> CostReport:
        """Return what `cost.json` would hold now."""
        return cost_report(self.run.file)

    def recovery(self) -> RecoveryReport:
        """Return what `recovery.json` would hold now."""
        return recovery_report(self.run.file)

    def effects(self) -> list[tuple[str, str, int, int]]:
        """Return the calls to the outside world, counted by name and state."""
        return effect_counts(self.run.file)

    def path(self) -> TickPath:
        """Return the graph, with the way that the last committed tick took."""
        return path_of(self.run.file, self.run.summary.ticks)


def show(request: Request) -> Response:
    """Return the overview of a run."""
    with opened(request) as run:
        scoring = score_run(request, run)
        sections = run.sections(lambda part: part.overview(request, run, scoring))
        return run_page(request, "overview.html", run, sections, whole=Overview(run, scoring))


def current_stamp(request: Request) -> Response:
    """Return the stamp that every page of a run polls."""
    return PlainTextResponse(run_stamp(request, request.app.state.library.run(request.path_params["run"])))


def show_tab(request: Request) -> Response:
    """Return a page that the run's workflow adds."""
    with opened(request) as run:
        tab = next((tab for tab in run.tabs if tab.path == request.path_params["tab"]), None)
        if tab is None:
            raise HTTPException(404, " ".join(["This run has no such page.", *run.summary.warnings]))
        sections = run.sections(lambda part: tab.show(request, run) if tab in part.tabs else None)
        return run_page(request, "tab.html", run, sections, title=tab.title)
