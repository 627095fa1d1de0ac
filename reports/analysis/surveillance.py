"""What surveillance adds to questions, comparisons and sweeps."""

from typing import TYPE_CHECKING

from ...runtime.approvals import Question
from ...runtime.workflow import Measures
from ..alerts import evidence_in_words
from .feature import MOST_LISTED, FeatureAnalysis

if TYPE_CHECKING:
    from ..risk import RiskReport


def _evidence(question: Question) -> str:
    evidence = question.details.get("evidence")
    return f"{evidence_in_words(evidence)}." if question.kind == "containment" and isinstance(evidence, dict) else ""


def _sweep_measures(risk: "RiskReport") -> Measures:
    if not (watch := risk.surveillance):
        return {}
    found = watch.model_dump(exclude={"by_scheme", "false_alarms_by_group"})
    for scheme, catch in list(watch.by_scheme.items())[:MOST_LISTED]:
        found[f"recall.{scheme}"] = catch.recall
        found[f"ticks_to_detection.{scheme}"] = catch.ticks_to_detection
    return found


ANALYSIS = FeatureAnalysis(late_questions=("containment",), evidence=_evidence, sweep_measures=_sweep_measures)
