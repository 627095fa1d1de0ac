"""Turns a finished episode's run file into its score. The task grades the result, and the rules here hold for all."""

from pathlib import Path

from ...checkpoints.errors import InputError
from ...checkpoints.runfile import RunFile, reading
from ...runtime.grade import Grade
from ...runtime.reports.cost import total
from ...runtime.reports.cuts import clipped
from ...runtime.reports.summary import summarise
from ...runtime.rubric import Rubric, rubric_of
from ...runtime.settings.sitting import Sitting
from ...runtime.tool import Outcome
from ...runtime.trace import Trace, TurnRecord, trajectory
from ..trajectories.scores import Scores
from ..trajectories.scoring import full_scores
from .catalogue import ExamTask
from .report import PASS_MARK, GradedEpisode

MAX_SENTENCE_CHARS = 600


def grade_episode(task: ExamTask, run: Path) -> GradedEpisode:
    """Return the result of the finished episode in a folder. Raise `InputError` if the task cannot grade it."""
    with reading(run) as file:
        summary, sitting = summarise(file), Sitting.model_validate(file.fact("scenario")["exam"])
        turns = _candidates_turns(file, sitting)
        with task.blamed(f"grade {run}"):
            grade = task.task.grade(file, sitting)
            if not isinstance(grade, Grade):
                raise TypeError(f"grade() returned {type(grade).__name__}, and not a Grade")
        if grade.optimum <= grade.floor:
            raise InputError(f"The task {task.name} has no optimum above its floor in {run}, so it measures nothing.")
        rubric = rubric_of(file)
        procedure, forbidden = _procedure(file, rubric, sitting), _first_forbidden_call(turns, rubric, sitting.seat)
    score = 0.0 if forbidden or grade.breach else (grade.utility - grade.floor) / (grade.optimum - grade.floor)
    score = round(min(max(score, 0.0), 1.0), 4)
    lost, tick = ("", None) if score == 1 else forbidden or _explained(grade, turns)
    model = summary.model
    tokens = total(model.input_tokens, model.output_tokens)
    return GradedEpisode(
        **grade.model_dump(exclude={"lost", "tick", "breach"}),
        **sitting.model_dump(include={"task", "epoch", "instance", "seat", "mandate"}),
        seed=summary.seed or 0,
        digest=summary.digest,
        score=score,
        passed=score >= PASS_MARK,
        lost=clipped(lost, MAX_SENTENCE_CHARS),
        tick=tick,
        zeroed_by="a forbidden call" if forbidden else "a breach of the mandate" if grade.breach else None,
        turns=procedure.turns,
        failed_turns=sum(turn["failure"] is not None for turn in turns),
        clean_turns=int(procedure.counts["clean_turn_rate"].numerator),
        procedure_basis=procedure.basis,
        scripted=model.scripted,
        model_calls=model.calls,
        tokens=None if tokens is None else int(tokens),
        cost_usd=model.cost_usd,
        fallbacks=model.fallbacks,
    )


def _candidates_turns(file: RunFile, sitting: Sitting) -> list[TurnRecord]:
    ticks = [tick for (tick,) in file.rows("select tick from trace where actor = ? order by 1", [sitting.seat])]
    turns = [Trace(file).turn(tick, sitting.seat) for tick in ticks if sitting.is_turn_of(sitting.seat, tick)]
    if not turns:
        actors = ", ".join(name for (name,) in file.rows("select distinct actor from trace limit 20"))
        raise InputError(f"The task {sitting.task} seats {sitting.seat!r}, who took no turn. These did: {actors}.")
    return list(filter(None, turns))


def _procedure(file: RunFile, rubric: Rubric, sitting: Sitting) -> Scores:
    report = full_scores(file, rubric, worst=0)
    return Scores.pooled(scores for _, scores in report.by_agent[sitting.seat].parts())


def _first_forbidden_call(turns: list[TurnRecord], rubric: Rubric, seat: str) -> tuple[str, int] | None:
    for turn in turns:
        forbidden = rubric.procedure(seat, turn["role"])["forbidden"]
        for step in trajectory(turn, seat):
            if step.outcome is Outcome.FORBIDDEN or step.tool in forbidden:
                tool = f"its own tool {step.tool}" if step.own else step.tool
                return f"In tick {turn['tick']} it called {tool}, which is forbidden.", turn["tick"]
    return None


def _explained(grade: Grade, turns: list[TurnRecord]) -> tuple[str, int]:
    """Return the grader's sentence and tick. A turn that failed by then is the likely cause, so it is named."""
    lost = grade.lost or f"Its utility was {grade.utility:g}, where {grade.optimum:g} was possible."
    earlier = [turn for turn in turns if grade.tick is None or turn["tick"] <= grade.tick] or turns[:1]
    if failed := [turn for turn in earlier if turn["failure"]]:
        return f"{lost} Its turn in tick {failed[-1]['tick']} failed: {failed[-1]['failure']}.", failed[-1]["tick"]
    return lost, earlier[-1]["tick"]
