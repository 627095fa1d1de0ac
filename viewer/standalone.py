"""A run in one HTML file, which needs no server and no network."""

from collections import Counter
from itertools import chain, islice
from pathlib import Path

from markupsafe import Markup

from ..checkpoints.errors import InputError
from ..evals.evaluators import KINDS
from ..evals.trajectories.scores import Violation
from ..evals.trajectories.violations import Filter, Violations
from ..runtime.approvals import Approvals
from ..runtime.reports.cuts import Cut, cut
from ..runtime.reports.summary import summarise
from .assets import assets, policy
from .links import NoLinks
from .notes import notes
from .open_run import OpenRun, inspected
from .pages.overview import Overview
from .pages.turn import TurnView, view_of_turn
from .rendering import places, render
from .score_cache import Allowance, ScoreCache

MAX_VIOLATIONS = 100
MAX_TURNS = 10
"""Of those with a violation, and again of those with a note."""

_MARK = b'<meta name="generator" content="tickgraph report">'

TurnKey = tuple[int, str]


def report(folder: Path) -> bytes:
    """Return the HTML of a run's report. Plotly is in it only if it has a chart."""
    with inspected(folder) as file:
        run = OpenRun(folder.resolve().name, file, summarise(file), NoLinks(""))
        content = _content(run)
    names = ["viewer.js", "plotly.min.js"] if 'class="chart"' in content else ["viewer.js"]
    style, *scripts = (Markup(assets()[name].read_text(encoding="utf-8")) for name in ["viewer.css", *names])
    frame = {"name": run.name, "policy": policy(scripts), "style": style, "scripts": scripts, "watch": None}
    return render("report_frame.html", content=content, **frame).encode(errors="replace")


def write_report(folder: Path, out: Path) -> None:
    """Write a run's report to a file. Only an earlier report is ever replaced."""
    html = report(folder)
    try:
        if out.exists() and not _is_report(out):
            raise InputError(f"{out} exists, and is not a report. Name another file with --out.")
        out.write_bytes(html)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Name another file with --out.") from error


def _content(run: OpenRun) -> Markup:
    scoring, written = ScoreCache().score(run, Allowance()), notes(run.file)
    scores = scoring.scores if scoring else None
    found = _gravest(scoring.violations) if scoring else []
    faulty = _examples(scoring.violations) if scoring else []
    noted = dict.fromkeys((note.tick, note.agent) for note in written if note.agent)
    return render(
        "report.html",
        run,
        added=places(run, run.sections(lambda part: part.report(run, scoring))),
        whole=Overview(run, scoring),
        violations=Cut(found, sum(scores.violations.values()) if scores else 0),
        unlisted=Counter(scores.violations if scores else {}) - Counter(each.kind for each in found),
        faulty=_turns(run, Cut(faulty, scores.faulty_turns() if scores else 0)),
        noted=_turns(run, cut([turn for turn in noted if turn not in faulty], MAX_TURNS)),
        decided=Approvals(run.file).decided(),
        notes=written,
    )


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


def _examples(violations: Violations) -> list[TurnKey]:
    return list(dict.fromkeys((each.tick, each.agent) for each in _firsts(violations)))[:MAX_TURNS]


def _turns(run: OpenRun, keys: Cut[TurnKey]) -> Cut[TurnView]:
    return Cut([view_of_turn(run, *key, run.turns.record_of(*key)) for key in keys.rows], keys.total)
