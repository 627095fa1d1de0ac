"""What a workflow may add to the viewer. It needs none of this: every page works without it."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from starlette.requests import Request

from ..checkpoints.errors import InputError
from ..runtime.approvals import STOPS_THE_RUN, Question
from ..runtime.reports.turns import TurnIndex
from ..runtime.workflow import Workflow

if TYPE_CHECKING:
    from ..checkpoints.runfile import RunFile
    from ..evals.compare.two_runs import Comparison
    from .charts import Figure
    from .open_run import OpenRun
    from .score_cache import Scoring


class Sections(NamedTuple):
    """A Jinja template, and the values for it. Each of its macros fills the place of that name in a page.

    The template also gets `run`, its links as `to`, `filters`, and the viewer's own macros as `ui`.
    """

    template: str
    values: Mapping[str, object] = {}
    pinned: Mapping[str, object] = {}
    """Choices that were made for the reader, as query parameters, so that they hold when the page updates itself."""


class Tab(NamedTuple):
    """A further page of a run, at `/runs/NAME/PATH`. What `show` returns fills its one place, `main`."""

    title: str
    path: str
    show: "Callable[[Request, OpenRun], Sections]"
    is_listed: "Callable[[RunFile], bool]" = lambda file: True
    after: str = "Turns"
    """The title of the viewer's own tab that it follows."""


class Lane(NamedTuple):
    """A heading under which events are shown: as a badge in a list, and as a row of markers in a chart."""

    title: str
    tone: str = ""
    """`good`, `warn`, `bad`, or none."""
    marker: str = "circle-open"
    colour: str = "--text"
    in_overview: bool = True


class Pages:
    """A workflow's additions to the viewer. Subclass this, and name the class in `Workflow.pages`:

        class RefundPages(Pages):
            def overview(self, request, run, scoring):
                return Sections("refunds.html", {"largest": run.file.rows("select max(cents) from refunds")[0][0]})

    with `{% macro top() %}<p>The largest refund was {{ largest }} cents.</p>{% endmacro %}` in templates/refunds.html.
    Each method names the places of its page. One that is marked * has content of its own, which a macro replaces.
    """

    parts: Sequence["Pages"] = ()
    """Further additions, such as those of optional features. Theirs follow its own."""
    tabs: Sequence[Tab] = ()
    lanes: Mapping[str, Lane] = {}
    """By kind of event. Any other kind has a lane of its own name."""
    reasons: Mapping[str, str] = {}
    """By kind of question, a sentence that says why it is asked."""
    filters: Sequence[str] = ()
    """Its own query parameters, which links between ticks and turns pass on."""
    example_change: str = "KEY=VALUE"
    """The setting in the command that suggests a fork."""
    turn_index: type[TurnIndex] = TurnIndex
    """A workflow that keeps a list of its agents can find their turns faster with a subclass."""

    @property
    def templates(self) -> Path:
        """The folder of its templates: by default `templates`, beside the file that defines the class."""
        return Path(inspect.getfile(type(self))).with_name("templates")

    def describe(self, kind: str, data: dict[str, Any]) -> str | None:
        """Return an event in words, or None to have its fields listed."""
        return None

    def rejection_stops_run(self, question: Question) -> bool:
        """Return whether rejecting a question ends the run for good, so that the viewer has it confirmed."""
        return question.if_rejected == STOPS_THE_RUN

    def charts(self, run: "OpenRun") -> "Mapping[str, Callable[[OpenRun], Figure]]":
        """Return the functions that draw a run's charts for `tickgraph.open`, by name."""
        return {}

    def overview(self, request: Request, run: "OpenRun", scoring: "Scoring | None") -> Sections | None:
        """Fill the overview: `top`, `measures`*, `under_scores`, `aside`*, `story`* and `under_events`."""
        return None

    def report(self, run: "OpenRun", scoring: "Scoring | None") -> Sections | None:
        """Fill the standalone report: the places of the overview, then `findings` and `records`."""
        return None

    def tick(self, request: Request, run: "OpenRun", tick: int) -> Sections | None:
        """Fill a tick's page: `title`, `up` (an address), `filter_fields`, `unfiltered`, `main` and `ledger`*."""
        return None

    def turn(self, run: "OpenRun", tick: int, agent: str) -> Sections | None:
        """Fill the page of a recorded turn: `main`, and `in_report` where the standalone report shows the turn."""
        return None

    def question(self, run: "OpenRun", question: Question) -> Sections | None:
        """Fill the page of an open question: `details`* in its form, and `aside`."""
        return None

    def compare(self, request: Request, run: "OpenRun", other: "RunFile", result: "Comparison") -> Sections | None:
        """Fill the comparison with another run of the same workflow: `main`."""
        return None


@cache
def pages_of(workflow: Workflow) -> Sequence[Pages]:
    """Return a workflow's `Pages` followed by its parts. Raise `InputError` if they cannot be loaded."""
    try:
        pages: Pages = pkgutil.resolve_name(workflow.pages)() if workflow.pages else Pages()
        return (pages, *pages.parts)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"The workflow's pages cannot be loaded from {workflow.pages}. {cause}") from error
