"""Templates, and what every page of a run is given."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from ..checkpoints.runfile import RunFile, damaged, reading
from ..evals.evaluators import KINDS
from ..evals.trajectories.scores import BASES
from ..nodes.surveillance import MOST_LISTED
from ..reports.alerts import message_count
from ..reports.committee import has_committee
from ..runtime.reports.progress import has_ledger, standing
from ..runtime.reports.summary import RunSummary
from ..runtime.settings.changes import stored_eras
from . import assets, formats, judging, query
from .guard import token_for
from .judging import METRICS, Assessment
from .library import Batch
from .links import Links, address
from .standstill import Standstill, standstill
from .watching import Watch, run_stamp

REFRESH_PATIENCE = 5

_OVERRIDES = {0x202D: "\\u202d", 0x202E: "\\u202e"}


def _in_reading_order(value: object) -> object:
    """With a direction override in its words, an agent could have the rest of a prompt shown backwards."""
    return value.translate(_OVERRIDES) if type(value) is str and not value.isascii() else value


TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    finalize=_in_reading_order,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= formats.FILTERS
TEMPLATES.globals |= {"asset": assets.address, "address": address, "KINDS": KINDS, "BASES": BASES, "METRICS": METRICS}
TEMPLATES.globals["MOST_EVIDENCE"] = MOST_LISTED
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


@dataclass(frozen=True)
class OpenRun:
    """A run as of one moment."""

    name: str
    file: RunFile
    summary: RunSummary
    market: bool
    to: Links
    stamp: str = ""
    parent: str | None = None
    """The name of the run that it was forked from, if that is here."""
    batch: Batch | None = None
    """The sweep or bench that it belongs to."""

    def watch(self, request: Request, /, **pinned: object) -> Watch:
        """Return how a page of this run updates. `pinned` are the choices that it made, and keeps, as a query."""
        return Watch(self.to("stamp"), self.stamp, query.changed(request, **pinned))

    @property
    def standstill(self) -> Standstill | None:
        return standstill(self.file, self.summary)

    @property
    def state(self) -> str:
        return halt.state if (halt := self.standstill) else self.summary.status

    @property
    def has_committee(self) -> bool:
        return self.market and has_committee(self.file)

    @property
    def has_surveillance(self) -> bool:
        return self.market and any(era.get("surveillance") for era in stored_eras(self.file).values())

    @property
    def has_messages(self) -> bool:
        return self.market and bool(message_count(self.file))


@contextlib.contextmanager
def inspected(folder: Path) -> Iterator[RunFile]:
    """`reading`, where a stored value that makes no sense is reported as damage."""
    with reading(folder) as file:
        try:
            yield file
        except (ValueError, LookupError) as error:
            raise damaged(file.path, f"part of it cannot be read ({type(error).__name__}: {error!s:.100})") from error


@contextlib.contextmanager
def opened(request: Request) -> Iterator[OpenRun]:
    name = request.path_params["run"]
    folder = request.app.state.library.run(name)
    before = run_stamp(request, folder)  # taken first, so that a change during the reading is seen later
    with inspected(folder) as file:
        summary = standing(file)
        if summary.status == "interrupted" and request.app.state.resumer.job(folder).phase == "running":
            summary.status = "running"  # its process is starting
        parent = request.app.state.library.parent_of(folder, summary.forked_from)
        batch = request.app.state.library.batch_of(folder)
        yield OpenRun(name, file, summary, has_ledger(file), Links(name), before, parent, batch)


def assess(request: Request, file: RunFile) -> Assessment | None:
    """Score a run as far as this request may. A page that is asking again may wait longer than a person."""
    if not hasattr(request.state, "allowance"):
        patience = REFRESH_PATIENCE if "tickgraph-refresh" in request.headers else 1
        request.state.allowance = judging.Allowance(patience * judging.TURNS_PER_REQUEST)
    scorer: judging.Scorer = request.app.state.scorer
    return scorer.assess(file, request.state.allowance)


def page(
    request: Request, template: str, status: int = 200, watch: Watch | None = None, **context: object
) -> HTMLResponse:
    shared = {"token": token_for(request), "filters": query.filters(request), "query": request.query_params}
    is_scoring = hasattr(request.state, "allowance") and request.state.allowance.fell_short
    html = TEMPLATES.get_template(template).render(shared | context, watch=watch, is_scoring=is_scoring)
    return HTMLResponse(html.encode(errors="replace"), status)  # a model can send half a surrogate pair


def run_page(
    request: Request, template: str, run: OpenRun, status: int = 200, watch: Watch | None = None, **context: object
) -> HTMLResponse:
    job = request.app.state.resumer.job(run.file.folder)
    return page(request, template, status, watch or run.watch(request), run=run, to=run.to, job=job, **context)
