"""A run as one request sees it: its file, its summary, its links, and what its workflow adds."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import RunFile, damaged, reading
from ..evals.exam.report import GradedEpisode
from ..runtime.installed import MissingWorkflowError, workflow_of
from ..runtime.reports.summary import FINISHED, RunSummary, summarise
from ..runtime.reports.turns import TurnIndex
from ..runtime.workflow import Workflow
from . import query
from .additions import Pages, Sections, Tab, pages_of
from .exams import episode_address, grade_of
from .interruptions import Interruption, interruption_of
from .library import BatchLink
from .links import Links
from .watching import Watch, run_stamp


@dataclass
class OpenRun:
    """A run as of one moment."""

    name: str
    file: RunFile
    summary: RunSummary
    to: Links
    stamp: str = ""
    parent: str | None = None
    """The name of the run that it was forked from, if that is here."""
    batch: BatchLink | None = None
    """The sweep, bench or exam that it belongs to."""
    filters: dict[str, str] = field(default_factory=dict)
    """Those that the request sets, which links pass on."""

    @contextlib.contextmanager
    def if_possible(self) -> Iterator[None]:
        """Skip the rest of a block if the workflow is missing, no longer fits the run, or is a user's and fails.

        The page then shows what it can, and says why the rest is missing.
        """
        try:
            yield
        except InputError as error:
            self._warn(str(error))
        except Exception as error:
            if isinstance(error, HTTPException) or not self.workflow or self.workflow.package == "tickgraph":
                raise
            self._warn(f"The workflow's rubric or pages failed. {type(error).__name__}: {error}")

    def _warn(self, warning: str) -> None:
        if warning not in self.summary.warnings:
            self.summary.warnings.append(warning)

    def sections(self, ask: Callable[[Pages], Sections | None]) -> list[Sections]:
        """Return what the workflow's additions answer when each is asked for its part of a page."""
        found = []
        for part in self.pages:
            with self.if_possible():
                found.append(ask(part))
        return [each for each in found if each]

    @cached_property
    def workflow(self) -> Workflow | None:
        """Its workflow, or None if that is not installed."""
        try:
            return workflow_of(self.file)
        except MissingWorkflowError:
            return None

    @cached_property
    def pages(self) -> Sequence[Pages]:
        """Its workflow's additions to the viewer. There is at least one, which may add nothing."""
        with self.if_possible():
            return pages_of(workflow_of(self.file))
        return [Pages()]

    @cached_property
    def turns(self) -> TurnIndex:
        """The index of its turns."""
        return self.pages[0].turn_index(self.file)

    @property
    def tabs(self) -> list[Tab]:
        """The pages that its workflow adds."""
        return [tab for part in self.pages for tab in part.tabs]

    @cached_property
    def interruption(self) -> Interruption | None:
        """Why it has no process although it is neither finished nor waiting, or None."""
        return interruption_of(self)

    @cached_property
    def is_episode(self) -> bool:
        """Whether it plays an exam's task, graded or not."""
        return bool((self.file.fact("scenario") or {}).get("exam"))

    @cached_property
    def grade(self) -> GradedEpisode | None:
        """Its result as an exam's episode, if one is stored beside it and is of this very run."""
        grade = grade_of(self.file.folder.resolve()) if self.is_episode else None
        return grade if grade and grade.digest == self.summary.digest else None

    @property
    def episode_page(self) -> str:
        """The address of its page as an episode, or nothing if it is in no exam that is here."""
        if not (self.batch and self.batch.section == "exams"):
            return ""
        place = self.name.removeprefix(f"{self.batch.name}:").split(":")
        return episode_address(self.batch.name, Path(*place)) if len(place) == 2 else ""

    @property
    def state(self) -> str:
        """Its status, in the finer words of an interruption if it has one."""
        return self.interruption.state if self.interruption else self.summary.status

    @property
    def last_tick(self) -> int:
        """The last tick with a page. An unfinished run may have turns in the tick after its last committed one."""
        return max(self.summary.ticks + (self.summary.status not in FINISHED), 1)

    def known_tick(self, tick: int) -> int:
        """Return the tick if it has a page. Otherwise answer the request with a 404."""
        if not 1 <= tick <= self.last_tick:
            raise HTTPException(404, f"{self.name} has no such tick. Its ticks go from 1 to {self.last_tick:,}.")
        return tick

    def watch(self, request: Request, /, **pinned: object) -> Watch:
        """Return how a page of this run updates. `pinned` are the choices that it made, and keeps, as a query."""
        return Watch(self.to("stamp"), self.stamp, query.changed(request, **pinned))


@contextlib.contextmanager
def inspected(folder: Path, *, untouched: bool = False) -> Iterator[RunFile]:
    """Open a run file to read, and report a stored value that makes no sense as damage."""
    with reading(folder, untouched=untouched) as file:
        try:
            yield file
        except (ValueError, LookupError) as error:
            raise damaged(file.path, f"part of it cannot be read ({type(error).__name__}: {error!s:.100})") from error


@contextlib.contextmanager
def opened(request: Request, name: str = "") -> Iterator[OpenRun]:
    """Open the run of this name, or else the one that a request's address names."""
    library, name = request.app.state.library, name or request.path_params["run"]
    folder = library.run(name)
    stamp = run_stamp(request, folder)  # taken first, so that a change during the reading is seen later
    with inspected(folder) as file:
        summary = summarise(file)
        if summary.status == "interrupted" and request.app.state.resumer.job(folder).phase == "running":
            summary.status = "running"  # its process is starting
        parent = library.parent_of(folder, summary.forked_from)
        run = OpenRun(name, file, summary, Links(name), stamp, parent, library.batch_of(folder))
        run.filters = query.filters(request, [*query.FILTERS, *(name for part in run.pages for name in part.filters)])
        yield run
