"""A run in one HTML file, which needs no server and no network."""

from collections import Counter
from itertools import chain, islice
from pathlib import Path

from markupsafe import Markup

from ..checkpoints.errors import InputError
from ..evals.evaluators import KINDS
from ..evals.trajectories.scores import Violation
from ..evals.trajectories.violations import Filter, Violations
from ..reports.alerts import message_count, messages
from ..reports.containments import accusations
from ..reports.surveillance import surveillance_report
from ..runtime.approvals import Approvals
from ..runtime.reports.cuts import Cut, cut
from ..runtime.reports.progress import has_ledger, standing
from ..runtime.reports.turns import record_of
from .assets import assets, policy
from .judging import Allowance, Scorer
from .links import NoLinks
from .notes import notes
from .pages.diagnostics import diagnostics_of
from .pages.overview import overview
from .pages.turn import Turn, turn_of
from .rendering import TEMPLATES, OpenRun, inspected

MAX_ASSETS = 12
MAX_VIOLATIONS = 100
MAX_TURNS = 10
"""Of those with a violation, and again of those with a note."""
MAX_ROWS = 100
"""Of alerts, and of messages."""

_MARK = b'<meta name="generator" content="tickgraph report">'

Place = tuple[int, str]


def report(folder: Path) -> bytes:
    with inspected(folder) as file:
        run = OpenRun(folder.resolve().name, file, standing(file), has_ledger(file), NoLinks(""))
        assessment, written = Scorer().assess(file, Allowance()), notes(file)
        whole, scores = overview(run, assessment), assessment.scores if assessment else None
        found = _gravest(assessment.violations) if assessment else []
        faulty = _examples(assessment.violations) if assessment else []
        noted = dict.fromkeys((note.tick, note.agent) for note in written if note.agent)
        raised = sorted(accusations(file), key=lambda each: each.fate != "waiting") if run.market else []
        names = ["viewer.js", *(["plotly.min.js"] if whole.market else [])]
        scripts = [assets()[name].read_text(encoding="utf-8") for name in names]
        style = assets()["viewer.css"].read_text(encoding="utf-8")
        html = TEMPLATES.get_template("report.html").render(
            run=run,
            to=run.to,
            filters={},
            watch=None,
            whole=whole,
            assets=[whole.asset(quote.symbol) for quote in whole.market.quotes[:MAX_ASSETS]] if whole.market else [],
            diagnostics=diagnostics_of(run, patient=True) if run.market else None,
            score=surveillance_report(file) if run.market else None,
            alerts=cut(raised, MAX_ROWS),
            messages=Cut(messages(file, 1, MAX_ROWS), message_count(file)) if run.market else Cut([], 0),
            violations=Cut(found, sum(scores.violations.values()) if scores else 0),
            unlisted=Counter(scores.violations if scores else {}) - Counter(each.kind for each in found),
            faulty=_turns(run, Cut(faulty, scores.faulty_turns() if scores else 0)),
            noted=_turns(run, cut([place for place in noted if place not in faulty], MAX_TURNS)),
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


def _gravest(violations: Violations) -> list[Violation]:
    """Return as many as fit, the gravest kind first. The first of each kind by each role always has a place."""
    every = chain.from_iterable(violations.find(Filter(kinds=[kind])) for kind in KINDS)
    chosen = {each.position: each for each in _firsts(violations)}
    for each in islice(every, MAX_VIOLATIONS):
        if len(chosen) < MAX_VIOLATIONS:
            chosen.setdefault(each.position, each)
    return sorted(chosen.values(), key=lambda each: (list(KINDS).index(each.kind), each.position))


def _firsts(violations: Violations) -> list[Violation]:
    """Return the first violation of each kind by each role, the gravest kind first."""
    pairs = {(kind, turns.alike.source.role) for turns in violations.faulty for kind in turns.alike.kinds}
    ranked = sorted(pairs, key=lambda pair: (list(KINDS).index(pair[0]), pair[1]))[:MAX_VIOLATIONS]
    return [next(violations.find(Filter(kinds=[kind], role=role))) for kind, role in ranked]


def _examples(violations: Violations) -> list[Place]:
    return list(dict.fromkeys((each.tick, each.agent) for each in _firsts(violations)))[:MAX_TURNS]


def _turns(run: OpenRun, places: Cut[Place]) -> Cut[Turn]:
    return Cut([turn_of(run, *place, record_of(run.file, *place)) for place in places.rows], places.total)
