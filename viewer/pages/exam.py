"""One exam: its figures, a grid of tasks by seeds, and its worst episodes."""

from collections import Counter

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ...evals.exam.figures import worst_of
from ...evals.exam.report import episode_folder
from ..exams import exams_stamp, stored_exam
from ..library import subfolders
from ..links import address
from ..query import ROWS, changed, paged
from ..rendering import page
from ..watching import Watch

COLUMNS = 48
"""The seeds on one page of the grid."""


def show(request: Request) -> Response:
    """Return an exam's page. The query may keep to one `task`'s losses, and the grid to the seeds that `failed`."""
    watch = watch_exam(request)
    exam = stored_exam(request.app.state.library, request.path_params["exam"])
    if (report := exam.report) is None:
        return page(request, "exam.html", watch=watch, exam=exam)
    results, task = exam.results(), request.query_params.get("task")
    failing = sorted({each.seed for each in results if not each.passed})
    every_seed = range(report.first_seed, report.first_seed + report.seeds)
    lost = [each for each in results if each.score < 1]
    worst = sorted((each for each in lost if each.task == task), key=lambda each: each.score) if task else None
    folders = [] if exam.is_scored else subfolders(exam.folder)
    return page(
        request,
        "exam.html",
        watch=watch,
        exam=exam,
        results={(each.task, each.seed, each.epoch): each for each in results},
        begun={run.relative_to(exam.folder) for folder in folders for run in subfolders(folder)},
        seeds=paged(request, failing if request.query_params.get("failed") else every_seed, "seeds", COLUMNS),
        failing=len(failing),
        losses=Counter(each.task for each in lost),
        worst=paged(request, worst_of(results) if worst is None else worst, size=ROWS),
        changed=lambda **query: changed(request, **query),
        episode_folder=episode_folder,
    )


def watch_exam(request: Request) -> Watch:
    """Return how a page updates when the exam that its address names changes."""
    return Watch(address("exams", request.path_params["exam"], "stamp"), _stamp(request), changed(request))


def current_stamp(request: Request) -> Response:
    """Return the stamp that the pages of an exam and of its episodes poll."""
    return PlainTextResponse(_stamp(request))


def _stamp(request: Request) -> str:
    return exams_stamp([request.app.state.library.exam(request.path_params["exam"])])
