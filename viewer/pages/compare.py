"""A run against another, which for a fork is by default its parent."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...evals.compare.two_runs import compare_files
from ...reports import series
from .. import overlay
from ..links import Links
from ..query import changed
from ..rendering import inspected, opened, run_page
from ..watching import Watch, combined, run_stamp


def show(request: Request) -> Response:
    library = request.app.state.library
    with opened(request) as run:
        other = request.query_params.get("with") or run.parent
        shared = {"other": other, "choices": [name for name in library.runs() if name != run.name]}
        url, stamp = run.to("compare", "stamp", **{"with": other}), _stamp(request, run.stamp, other)
        if not other:
            return run_page(
                request, "compare.html", run, 200, Watch(url, stamp, changed(request)), result=None, **shared
            )
        with inspected(library.run(other)) as file:
            result = compare_files(file, run.file)
            closes = {symbol: each for symbol, each in result.effects["prices"].items() if each.b is not None}
            most_apart = max(closes, key=lambda symbol: abs(closes[symbol].difference or 0) / (closes[symbol].b or 1))
            symbol = wanted if (wanted := request.query_params.get("symbol", "")) in closes else most_apart
            parted = result.first_different_tick
            figures = {
                "prices": overlay.prices(series.prices(file, symbol), series.prices(run.file, symbol), parted),
                "roles": overlay.roles(series.fortunes(file), series.fortunes(run.file), parted),
            }
        shown = {"symbols": list(closes), "symbol": symbol, "figures": figures, "to_other": Links(other)}
        watch = Watch(url, stamp, changed(request, symbol=symbol, **{"with": other}))
        return run_page(request, "compare.html", run, 200, watch, result=result, **shared, **shown)


def current_stamp(request: Request) -> Response:
    own = run_stamp(request, request.app.state.library.run(request.path_params["run"]))
    return PlainTextResponse(_stamp(request, own, request.query_params.get("with")))


def _stamp(request: Request, own: str, other: str | None) -> str:
    """Return a stamp of both runs, and of the names that the page offers."""
    library = request.app.state.library
    return combined([own, run_stamp(request, library.run(other)) if other else "", *library.runs()])
