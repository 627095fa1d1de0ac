"""The exams in the folder, ranked among those that sat the same tasks."""

import shlex
from dataclasses import dataclass, field

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...checkpoints.folders import RUNS
from ...evals.exam.report import Exam
from ..exams import StoredExam, exams_stamp, stored_exams
from ..links import address
from ..query import changed
from ..rendering import page
from ..watching import Watch


@dataclass
class Board:
    """Completed exams of the same tasks, the best first."""

    rows: list[tuple[StoredExam, Exam]] = field(default_factory=list)

    def admits(self, exam: StoredExam, report: Exam) -> bool:
        """Return whether an exam has the tasks of all that are here, and drew the same at the seeds that they share."""
        return all(report.tasks.keys() == theirs.tasks.keys() and _agree(exam, other) for other, theirs in self.rows)

    @property
    def candidates(self) -> list[tuple[StoredExam, Exam]]:
        """The rows that are not baselines."""
        return [(exam, report) for exam, report in self.rows if report.kind != "baseline"]

    def rank(self, report: Exam) -> int:
        """Return a candidate's place among the candidates. Equal scores share one."""
        return 1 + sum((other.score or 0) > (report.score or 0) for _, other in self.candidates)

    def is_ambiguous(self, candidate: str) -> bool:
        """Return whether several exams here are of this name, as are those of one model with two prompts."""
        return sum(report.candidate == candidate for _, report in self.rows) > 1

    def picked(self) -> list[str]:
        """Return the exams that are offered as A and B: the two latest, the earlier first, and candidates if it can."""
        latest = sorted(self.rows, key=lambda row: (row[1].kind != "baseline", row[0].changed))
        return [exam.name for exam, _ in latest[-2:]]

    def baseline_command(self) -> str:
        """Return the command that adds the reference to this board, or nothing if it has a baseline."""
        if len(self.candidates) < len(self.rows):
            return ""
        exam, report = self.rows[0]
        words = ["tickgraph", "exam", "--baseline", "reference", "--seeds", str(report.seeds)]
        words += [word for task in report.tasks for word in ("--task", task)]
        words += ["--set", f"seed={report.first_seed}"] if report.first_seed != 1 else []
        words += ["--out", f"{exam.folder}-reference"] if exam.folder.parent != RUNS.resolve() else []
        return shlex.join(words)


def show(request: Request) -> Response:
    """Return the leaderboard."""
    watch, library = watch_exams(request), request.app.state.library
    exams = stored_exams(library)
    unscored = [exam for exam in exams if not exam.is_scored]
    return page(request, "leaderboard.html", watch=watch, boards=_boards(exams), unscored=unscored, root=library.root)


def watch_exams(request: Request) -> Watch:
    """Return how a page updates whenever any exam changes."""
    return Watch(address("leaderboard", "stamp"), _stamp(request), changed(request))


def current_stamp(request: Request) -> Response:
    """Return the stamp that the leaderboard and the gate poll."""
    return PlainTextResponse(_stamp(request))


def _stamp(request: Request) -> str:
    return exams_stamp(request.app.state.library.exams().values())


def _boards(exams: list[StoredExam]) -> list[Board]:
    boards: list[Board] = []
    for exam in exams:
        if exam.report and exam.is_scored:
            if not (board := next((board for board in boards if board.admits(exam, exam.report)), None)):
                boards.append(board := Board())
            board.rows.append((exam, exam.report))
    for board in boards:
        board.rows.sort(key=lambda row: (-(row[1].score or 0), row[1].kind != "baseline", row[1].candidate))
    return sorted(boards, key=lambda board: -len(board.rows))


def _agree(a: StoredExam, b: StoredExam) -> bool:
    shared = a.instances.keys() & b.instances.keys()
    return bool(shared) and all(a.instances[key] == b.instances[key] for key in shared)
