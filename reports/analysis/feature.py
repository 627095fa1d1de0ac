"""What one optional part of the market adds to its analysis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...runtime.approvals import Question
from ...runtime.workflow import Measures

if TYPE_CHECKING:
    from ..risk import RiskReport

MOST_LISTED = 50
"""Assets, groups and schemes after so many get no columns of their own in a sweep."""


@dataclass(frozen=True)
class FeatureAnalysis:
    """A feature's share of `MarketAnalysis`. `tickgraph status` imports it, so its module must not load numpy."""

    passive_tools: Sequence[str] = ()
    """Its tools that decide nothing, whose calls `compare` leaves out."""
    late_questions: Sequence[str] = ()
    """The kinds of its questions that are asked after the turns of their tick."""
    evidence: Callable[[Question], str] = lambda question: ""
    """Returns the line to show under one of its questions, and nothing for any other."""
    sweep_measures: Callable[["RiskReport"], Measures] = lambda risk: {}
    """Returns its columns in a sweep."""
