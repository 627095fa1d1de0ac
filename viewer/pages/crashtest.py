"""A crash test: the user's graph with its kill points, and one kill's run beside the clean one."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ...checkpoints.errors import TickgraphError
from ...evals.crashtest.report import REPORT, CrashTest, KillResult, read_report
from ..diagram import START, draw
from ..library import Library
from ..rendering import page
from ..watching import file_stamp

TONES = {"failed": "bad", "raced": "warn", "unjudged": "warn", "passed": "good", "unreached": ""}
"""From the gravest outcome down."""
MOST_DOTS = 12


def show(request: Request) -> Response:
    """Return the page of a crash test. It opens at the kill in the query, or at the first that shows a finding."""
    name = request.path_params["test"]
    test = read_report(request.app.state.library.crash_test(name))
    by_node: dict[str, list[KillResult]] = defaultdict(list)
    for kill in test.kills:
        by_node[kill.path].append(kill)
    by_box: dict[str, list[KillResult]] = defaultdict(list)
    for kill in test.kills:
        by_box[kill.path.partition("/")[0] or START].append(kill)
    return page(
        request,
        "crashtest.html",
        name=name,
        test=test,
        diagram=draw(test.graph) if test.graph else None,
        dots={box: _gravest(kills) for box, kills in by_box.items()},
        by_node=by_node,
        chosen=_chosen(test, request.query_params.get("kill")),
        TONES=TONES,
    )


def listed(library: Library) -> list[tuple[str, float, CrashTest | None]]:
    """Return the name, the time and the result of each crash test, the latest first. A damaged one has no result."""
    found = library.crash_tests().items()
    tests = [(name, (f / REPORT).stat().st_mtime, _remembered(f, file_stamp(f / REPORT))) for name, f in found]
    return sorted(tests, key=lambda test: -test[1])


@lru_cache(maxsize=256)
def _remembered(folder: Path, as_of: str) -> CrashTest | None:
    try:
        return read_report(folder).model_copy(update={"kills": []})
    except TickgraphError:
        return None


def _gravest(kills: list[KillResult]) -> list[KillResult]:
    """Return as many as fit in a node's box, in their order."""
    kept = {kill.name for kill in sorted(kills, key=lambda kill: list(TONES).index(kill.outcome))[:MOST_DOTS]}
    return [kill for kill in kills if kill.name in kept]


def _chosen(test: CrashTest, name: str | None) -> KillResult | None:
    by_name = {kill.name: kill for kill in test.kills}
    if name is not None and name not in by_name:
        raise HTTPException(404, "This crash test made no such kill.")
    names = (name, *(finding.point for finding in test.findings), *by_name)
    return next((by_name[each] for each in names if each in by_name), None)
