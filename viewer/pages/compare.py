"""A run against another, which for a fork is by default its parent."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...evals.compare.two_runs import compare_files
from ..links import Links
from ..open_run import inspected, opened
from ..query import changed
from ..rendering import pinned_by, run_page
from ..watching import Watch, combined, run_stamp


def show(request: Request) -> Response:
    """Return the comparison with the run that the query names `with`, or a form to choose one."""
    library = request.app.state.library
    with opened(request) as run:
        other, result, sections = request.query_params.get("with") or run.parent, None, []
        stamp = _stamp(request, run.stamp, other)
        if other:
            with inspected(library.run(other)) as file, run.if_possible():
                result = compared = compare_files(file, run.file)
                sections = run.sections(lambda part: part.compare(request, run, file, compared))
        source = changed(request, **pinned_by(sections), **{"with": other})
        return run_page(
            request,
            "compare.html",
            run,
            sections,
            watch=Watch(run.to("compare", "stamp", **{"with": other}), stamp, source),
            result=result,
            other=other,
            to_other=Links(other or ""),
            choices=[name for name in dict.fromkeys([*library.runs(), other]) if name and name != run.name],
        )


def current_stamp(request: Request) -> Response:
    """Return the stamp that a comparison polls."""
    own = run_stamp(request, request.app.state.library.run(request.path_params["run"]))
    return PlainTextResponse(_stamp(request, own, request.query_params.get("with")))


def _stamp(request: Request, own: str, other: str | None) -> str:
    """Return a stamp of both runs, and of the names that the page offers."""
    library = request.app.state.library
    return combined([own, run_stamp(request, library.run(other)) if other else "", *library.runs()])
