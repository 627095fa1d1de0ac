"""A run in one HTML file, which needs no server and no network."""

from itertools import islice
from pathlib import Path

from markupsafe import Markup

from ..checkpoints.errors import InputError
from ..evals.evaluators import KINDS
from ..evals.scores import Violation
from ..reports.alerts import alerts, messages
from ..reports.course import has_ledger, standing
from ..reports.surveillance import surveillance_report
from ..reports.turns import record_of
from ..runtime.approvals import Approvals
from .assets import assets, policy
from .judging import find_violations
from .links import NoLinks
from .notes import notes
from .pages.diagnostics import diagnostics_of
from .pages.overview import overview
from .pages.turn import turn_of
from .rendering import TEMPLATES, OpenRun, inspected

MAX_ASSETS = 12
MAX_VIOLATIONS = 100
MAX_TURNS = 10
MAX_ROWS = 100
"""Of alerts, and of messages."""

_MARK = b'<meta name="generator" content="tickgraph report">'


def report(folder: Path) -> bytes:
    with inspected(folder) as file:
        run = OpenRun(folder.resolve().name, file, standing(file), has_ledger(file), NoLinks(""))
        whole, written = overview(run), notes(file)
        found = list(islice(find_violations(file), MAX_VIOLATIONS))
        places = dict.fromkeys([*((note.tick, note.agent) for note in written if note.agent), *_gravest(found)])
        names = ["viewer.js", *(["plotly.min.js"] if whole.market else [])]
        scripts = [assets()[name].read_text(encoding="utf-8") for name in names]
        style = assets()["viewer.css"].read_text(encoding="utf-8")
        html = TEMPLATES.get_template("report.html").render(
            run=run,
            to=run.to,
            filters={},
            whole=whole,
            assets=[whole.asset(quote.symbol) for quote in whole.market.quotes[:MAX_ASSETS]] if whole.market else [],
            diagnostics=diagnostics_of(run) if run.market else None,
            score=surveillance_report(file) if run.market else None,
            alerts=alerts(file, 1, MAX_ROWS + 1) if run.market else [],
            messages=messages(file, 1, MAX_ROWS + 1) if run.market else [],
            most=MAX_ROWS,
            violations=found,
            turns=[turn_of(run, *place, record_of(file, *place)) for place in islice(places, MAX_TURNS)],
            decided=Approvals(file).decided(),
            notes=written,
            policy=policy(scripts),
            scripts=map(Markup, scripts),
            style=Markup(style),
        )
    return html.encode(errors="replace")


def write_report(folder: Path, out: Path) -> None:
    """Only an earlier report is ever replaced."""
    html = report(folder)
    try:
        if out.exists() and not _is_report(out):
            raise InputError(f"{out} exists, and is not a report. Name another file with --out.")
        out.write_bytes(html)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Name another file with --out.") from error


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as existing:
        return _MARK in existing.read(500)


def _gravest(found: list[Violation]) -> list[tuple[int, str]]:
    """The first turn with each kind of violation by each role."""
    firsts = {(list(KINDS).index(each.kind), each.role): (each.tick, each.agent) for each in reversed(found)}
    return [firsts[key] for key in sorted(firsts)]
