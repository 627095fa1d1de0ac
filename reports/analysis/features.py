"""The optional parts of the market that add to its analysis."""

from . import committee, messages, surveillance

FEATURES = (committee.ANALYSIS, messages.ANALYSIS, surveillance.ANALYSIS)
