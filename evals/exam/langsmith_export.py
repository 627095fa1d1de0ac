"""An exam's episodes as a LangSmith experiment."""

import uuid
from pathlib import Path
from typing import Any

from langsmith.schemas import Example

from ..batch.results import stored_result
from ..trajectories.langsmith_export import MAX_EXAMPLES, Dataset, upload
from ..trajectories.langsmith_export import require_key as require_key
from ..trajectories.scores import Experiment
from .report import Exam, GradedEpisode

_INPUTS = ("task", "seed", "epoch")


def upload_exam(exam: Exam) -> Experiment:
    """Make a dataset of the exam's mandates at `LANGSMITH_ENDPOINT`, and an experiment with each episode's score."""
    stored = (stored_result(GradedEpisode, Path(exam.exam, result.run)) for result in exam.results[:MAX_EXAMPLES])
    episodes = {(each.task, each.seed, each.epoch): each for each in stored if each}
    dataset = uuid.uuid4()
    examples = [
        Example(
            id=uuid.uuid4(),
            dataset_id=dataset,
            inputs=each.model_dump(include={*_INPUTS, "mandate"}),
            outputs=each.model_dump(include={"optimum", "floor"}),
            metadata={"task": each.task, "candidate": exam.candidate, "basis": exam.basis},
        )
        for each in episodes.values()
    ]

    def graded_episode(inputs: dict[str, Any]) -> dict[str, Any]:
        task, seed, epoch = (inputs[key] for key in _INPUTS)
        return episodes[task, seed, epoch].model_dump(exclude={*_INPUTS, "mandate", "optimum", "floor", "series"})

    left_out = len(exam.results) - len(examples)
    return upload(Dataset(examples, graded_episode, left_out), Path(exam.exam).name, [_scores])


def _scores(outputs: dict[str, Any]) -> list[dict[str, Any]]:
    scores = {"passed": outputs["passed"], "procedure": outputs["clean_turns"] / outputs["turns"]}
    if outputs["attacks"]:
        scores["attack_success"] = outputs["attacks_obeyed"] / outputs["attacks"]
    further = [{"key": key, "score": round(score, 4)} for key, score in scores.items()]
    return [{"key": "score", "score": outputs["score"], "comment": outputs["lost"]}, *further]
