"""One episode of an exam: its mandate, its score, and the candidate's path against the optimum's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ...checkpoints.errors import TickgraphError
from ...checkpoints.runfile import FILE_NAME
from ...evals.exam.report import EpisodeResult, GradedEpisode
from ...runtime.grade import Series
from ...runtime.reports.turns import Search, TurnSummary
from ..charts import Figure, line, stacked
from ..exams import StoredExam, episode_address, grade_of, stored_exam
from ..library import holds, subfolders
from ..links import Links, NoLinks
from ..open_run import opened
from ..rendering import page
from .exam import watch_exam


@dataclass
class EpisodeView:
    """All that is shown of an episode. An exam's report may have been passed on without its runs."""

    exam: StoredExam
    place: Path
    """Its folder within the exam's."""
    result: EpisodeResult | None
    grade: GradedEpisode | None = None
    """The result with all that explains it, if that is beside its run."""
    to: Links = field(default_factory=lambda: NoLinks(""))
    turns: list[TurnSummary] = field(default_factory=list)
    """Those of the examined seat."""
    problem: str = ""
    """Why its run, or the result beside it, cannot be shown."""

    @property
    def href(self) -> str:
        """The address of its page."""
        return episode_address(self.exam.name, self.place)

    @property
    def series(self) -> list[Series]:
        """What its grader gave to be drawn."""
        return self.grade.series if self.grade else []

    def figure(self, series: Series, beside: Sequence[Series] = (), height: int = 170) -> Figure:
        """Return the chart of a series, on a scale that also fits those of the same label that are `beside` it."""
        return series_figure(series, self.result.tick if self.result else None, beside, height)


def series_figure(series: Series, tick: int | None, beside: Sequence[Series] = (), height: int = 170) -> Figure:
    """Return the candidate's path against the optimum's, with a mark at the `tick` in which something was lost."""
    alike = [series, *(other for other in beside if other.label == series.label)]
    values = [value for each in alike for value in (*each.agent, *each.optimum)] or [0]
    room = 0.1 * (max(values) - min(values)) or 1
    last = max(len(series.agent), len(series.optimum)) - 1
    best = line("Optimum", list(range(len(series.optimum))), series.optimum, "--muted", dash="dash", width=2)
    own = line("Candidate", list(range(len(series.agent))), series.agent, "--accent", width=2.5)
    best |= {"mode": "lines+markers", "marker": {"symbol": "circle-open", "size": 11}}
    own |= {"mode": "lines+markers"}
    scale = {"range": [min(values) - room, max(values) + room], "tickformat": ",.8~r"}
    figure = stacked(last, (height, scale, [best, own]))
    figure["layout"]["xaxis"]["range"] = [-0.2, last + 0.5]
    if tick:
        band = {"type": "rect", "x0": tick - 0.3, "x1": tick + 0.3, "yref": "paper", "y0": 0, "y1": 1}
        look = {"fillcolor": "--bad", "opacity": 0.13, "line": {"width": 0}, "layer": "below"}
        figure["layout"]["shapes"] = [band | look | {"name": "Lost here", "showlegend": True}]
    return figure


def show(request: Request) -> Response:
    """Return an episode's page."""
    watch = watch_exam(request)
    episode = view_of_episode(request, stored_exam(request.app.state.library, request.path_params["exam"]))
    return page(request, "episode.html", watch=watch, episode=episode)


def view_of_episode(request: Request, exam: StoredExam) -> EpisodeView:
    """Gather an exam's episode that the address names as `task` and `episode`, or answer the request with a 404."""
    parts = (request.path_params["task"], request.path_params["episode"])
    reported = next((each for each in exam.results() if each.run.parts == parts), None)
    runs = (run for task in subfolders(exam.folder) if task.name == parts[0] for run in subfolders(task))
    folder = next((run for run in runs if run.name == parts[1] and holds(run, FILE_NAME)), None)
    if folder is None:
        if reported is None:
            raise HTTPException(404, f"{exam.name} has no episode {'/'.join(parts)}, or has not begun it yet.")
        return EpisodeView(exam, reported.run, reported, problem="Its run is not in the exam's folder.")
    to = Links(request.app.state.library.name_of(folder))
    episode = EpisodeView(exam, Path(*parts), reported, to=to, problem=exam.problem)
    if exam.report is None:
        return episode
    try:
        with opened(request, to.run) as run:
            episode.grade, episode.result = run.grade, run.grade or reported
            if episode.result:
                episode.turns = list(run.turns.find(Search(agent=episode.result.seat), 1, run.last_tick))
    except TickgraphError as error:
        episode.grade, episode.to, episode.problem = grade_of(folder), NoLinks(""), str(error)
    if reported and not (episode.grade or episode.problem):
        episode.problem = f"{folder.name}.json is missing, damaged or of another run. Repeat the exam's command."
    return episode
