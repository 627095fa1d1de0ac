"""Turns templates into pages, with a workflow's sections in their places."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from ..evals.evaluators import KINDS
from ..evals.exam import tables as exam_text
from ..evals.exam.report import PASS_MARK
from ..evals.trajectories.scores import BASES, PROCEDURE_ONLY
from ..runtime.trace import is_decide_route
from . import assets, formats
from .additions import Sections
from .exams import episode_address
from .guard import token_for
from .links import address
from .open_run import OpenRun
from .score_cache import METRICS
from .watching import Watch

_OWN_TEMPLATES = Path(__file__).with_name("templates")
_OVERRIDES = {0x202D: "\\u202d", 0x202E: "\\u202e"}


def render(template: str, run: OpenRun | None = None, /, **values: object) -> Markup:
    """Return the HTML of a template. With a run, it gets `run`, `to` and `filters` too."""
    return Markup(_environment_of(run).get_template(template).render(_context(run) | values))


def places(run: OpenRun, sections: Sequence[Sections], /, **values: object) -> Callable[..., Markup]:
    """Return the function by which a template asks for what a workflow puts in a place.

    In a `call` block, it gives the block's own content unless the workflow has some for that place.
    """
    environment, shared = _environment_of(run), _context(run) | values
    shared["ui"] = environment.get_template("parts.html").make_module(shared)
    modules = []
    for each in sections:
        with run.if_possible():
            modules.append(environment.get_template(each.template).make_module({**shared, **each.values}))

    def added(place: str, caller: Callable[[], Markup] = Markup) -> Markup:
        content = Markup()
        for module in (module for module in modules if hasattr(module, place)):
            with run.if_possible():
                content += getattr(module, place)()
        return content.strip() or caller()

    return added


def page(
    request: Request, template: str, /, status: int = 200, watch: Watch | None = None, **values: object
) -> HTMLResponse:
    """Return a page that is not of one run. With a `watch`, it updates itself."""
    return _response(render(template, **_of_request(request, watch), **values), status)


def run_page(
    request: Request,
    template: str,
    run: OpenRun,
    /,
    sections: Sequence[Sections] = (),
    status: int = 200,
    watch: Watch | None = None,
    **values: object,
) -> HTMLResponse:
    """Return a page of a run, with the `sections` that its workflow adds. It updates itself when the run changes."""
    shared = _of_request(request, watch or run.watch(request, **pinned_by(sections)))
    job = request.app.state.resumer.job(run.file.folder)
    return _response(render(template, run, added=places(run, sections, **shared), job=job, **shared, **values), status)


def pinned_by(sections: Sequence[Sections]) -> dict[str, object]:
    """Return the query parameters that some sections want kept when their page updates."""
    return {name: value for each in sections for name, value in each.pinned.items()}


def _response(html: str, status: int) -> HTMLResponse:
    return HTMLResponse(html.encode(errors="replace"), status)  # a model can send half a surrogate pair


def _of_request(request: Request, watch: Watch | None) -> dict[str, object]:
    is_scoring = hasattr(request.state, "allowance") and request.state.allowance.fell_short
    return {"token": token_for(request), "query": request.query_params, "watch": watch, "is_scoring": is_scoring}


def _context(run: OpenRun | None) -> dict[str, object]:
    return {"run": run, "to": run.to, "filters": run.filters} if run else {}


def _environment_of(run: OpenRun | None) -> Environment:
    folders = [_OWN_TEMPLATES, *(part.templates for part in (run.pages if run else ()))]
    return _environment(*dict.fromkeys(folders))


@cache
def _environment(*folders: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(folders),
        autoescape=True,
        finalize=_in_reading_order,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= formats.FILTERS
    environment.globals.update(is_decide_route=is_decide_route, PROCEDURE_ONLY=PROCEDURE_ONLY)
    environment.globals.update(asset=assets.address, address=address, KINDS=KINDS, BASES=BASES, METRICS=METRICS)
    environment.globals.update(exam_text=exam_text, episode_address=episode_address, PASS_MARK=PASS_MARK)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _in_reading_order(value: object) -> object:
    """With a direction override in its words, an agent could have the rest of a prompt shown backwards."""
    return value.translate(_OVERRIDES) if type(value) is str and not value.isascii() else value
