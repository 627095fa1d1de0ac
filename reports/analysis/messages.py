"""What a comparison needs to know about messages between agents."""

from .feature import FeatureAnalysis

ANALYSIS = FeatureAnalysis(passive_tools=("read_messages",))
