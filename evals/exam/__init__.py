"""The exam: tasks whose best result is known, sat by a model, an own agent or a baseline."""
