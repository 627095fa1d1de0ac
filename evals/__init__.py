"""Evaluators, the scorecard, sweeps and comparisons."""
