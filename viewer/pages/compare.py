"""A run against another, which for a fork is by default its parent."""

from starlette.requests import Request
from starlette.responses import Response

from ...evals.comparison import compare_files
from ...reports import series
from .. import overlay
from ..links import Links
from ..rendering import inspected, opened, run_page


def show(request: Request) -> Response:
    library = request.app.state.library
    with opened(request) as run:
        other = request.query_params.get("with") or run.parent
        shared = {"other": other, "choices": [name for name in library.runs() if name != run.name]}
        if not other:
            return run_page(request, "compare.html", run, 200, result=None, **shared)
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
        return run_page(request, "compare.html", run, 200, result=result, **shared, **shown)
