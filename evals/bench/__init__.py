"""The scorecard: golden workflows and fault drills, played under a supervisor and judged from their run files."""
