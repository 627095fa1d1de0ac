"""What a comparison needs to know about a committee."""

from .feature import FeatureAnalysis

ANALYSIS = FeatureAnalysis(passive_tools=("read_evidence", "assess_votes"), late_questions=("escalation",))
