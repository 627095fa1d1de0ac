"""The aggregator: metrics and artifacts, computed from a run file alone."""
