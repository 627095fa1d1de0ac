"""A run's turns as LangSmith takes them, and the experiment that uploads them when the user asks."""

import os
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import langsmith
from agentevals.trajectory.match import create_trajectory_match_evaluator  # type: ignore[import-untyped]
from langsmith.schemas import Example
from langsmith.utils import LangSmithError

from ...checkpoints.errors import InputError, RunError
from ...checkpoints.runfile import RunFile
from ...runtime.reports.result import Readable
from ...runtime.reports.text import counted
from ...runtime.rubric import Rubric
from ...runtime.tracing_variables import LANGSMITH, variables_for
from ..evaluators import EVALUATORS
from .scores import Experiment
from .scoring import Census
from .turns import AgentTurn

MAX_EXAMPLES = 2_000

_KEYS = ("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY")


@dataclass(frozen=True, repr=False)
class Dataset(Readable):
    """For `langsmith.evaluate(dataset.target, data=dataset.examples, ...)`."""

    examples: list[Example]
    target: Callable[[dict[str, Any]], dict[str, Any]]
    """Gives what the agent did in the run. It runs nothing."""
    left_out: int
    """Examples beyond `MAX_EXAMPLES`."""

    def in_words(self) -> str:
        return f"{counted(len(self.examples), 'example')}, {self.left_out:,} left out"


def dataset_of(file: RunFile, rubric: Rubric) -> Dataset:
    """Return a dataset with one turn for each distinct rule trajectory, and then every model turn."""
    census, modelled, total = Census(file, rubric), list[AgentTurn](), 0
    for source, turn in census.take():
        if source.decider == "model":
            total += len(turn.record["agents"])
            modelled += islice(turn.cases(), MAX_EXAMPLES - len(modelled))
    ruled = [alike for alike in census.groups if alike.source.decider == "rule"]

    def chosen() -> Iterator[tuple[AgentTurn, int]]:
        yield from ((census.example(alike), alike.turns) for alike in ruled)
        yield from ((case, 1) for case in modelled)

    dataset, examples, recorded = uuid.uuid4(), [], {}
    for case, turns in islice(chosen(), MAX_EXAMPLES):
        recorded[case.tick, case.agent] = case.outputs
        about = {"role": case.role, "decider": case.decider, "turns": turns}
        examples.append(
            Example(
                id=uuid.uuid4(), dataset_id=dataset, inputs=case.inputs, outputs=case.reference_outputs, metadata=about
            )
        )

    def recorded_turn(inputs: dict[str, Any]) -> dict[str, Any]:
        return recorded[inputs["tick"], inputs["agent"]]

    return Dataset(examples, recorded_turn, len(ruled) + total - len(examples))


class _WatchedClient(langsmith.Client):
    """LangSmith sends runs and scores in the background, and only logs those that it loses."""

    def __init__(self) -> None:
        self.errors: list[Exception] = []
        super().__init__(tracing_error_callback=self.errors.append)

    def create_feedback(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().create_feedback(*arguments, **options)
        except LangSmithError as error:
            self.errors.append(error)
            raise


def require_key() -> None:
    """Raise `InputError` if neither the environment nor `.env` has a key for LangSmith that may be used."""
    with variables_for(LANGSMITH, uploading=True):
        if not any(os.environ.get(name) for name in _KEYS):
            raise InputError(f"A LangSmith experiment needs {_KEYS[0]}. Set it, or score without uploading.")


def turn_evaluators() -> list[Any]:
    """Return the built-in evaluators, and the two modes of agentevals that they lack."""
    unordered = create_trajectory_match_evaluator(trajectory_match_mode="unordered", tool_args_match_mode="ignore")
    subset = create_trajectory_match_evaluator(trajectory_match_mode="subset", tool_args_match_mode="ignore")
    return [*EVALUATORS, unordered, subset]


def upload(dataset: Dataset, run: str, evaluators: Sequence[Any]) -> Experiment:
    """Make a dataset and an experiment at `LANGSMITH_ENDPOINT`, named after the `run`."""
    if not dataset.examples:
        raise InputError("This run has no committed turn to upload yet.")
    name = f"tickgraph {run} {time.strftime('%Y-%m-%d %H:%M:%S')} {uuid.uuid4().hex[:4]}"
    with variables_for(LANGSMITH, uploading=True):
        client = _WatchedClient()
    try:
        stored = client.create_dataset(name, description="Recorded by tickgraph.")
        rows = [
            {"id": each.id, "inputs": each.inputs, "reference_outputs": each.outputs, "metadata": each.metadata}
            for each in dataset.examples
        ]
        client.create_examples(dataset_id=stored.id, examples=rows)
        results = langsmith.evaluate(
            dataset.target,
            data=[example.model_copy(update={"dataset_id": stored.id}) for example in dataset.examples],
            evaluators=evaluators,
            experiment_prefix=run,
            disable_evaluator_tracing=True,
            client=client,
        )
        client.flush()
    except LangSmithError as error:
        client.errors.append(error)
    if client.errors:
        cause = str(client.errors[0]).partition("\n")[0][:300]
        raise RunError(f"The upload to LangSmith failed: {cause} Check {_KEYS[0]} and LANGSMITH_ENDPOINT.")
    return Experiment(name=results.experiment_name, url=results.url, examples=len(rows), left_out=dataset.left_out)
