"""Scores the tool calls of each turn against a workflow's `Rubric`.

To score an open `RunFile`, take `rubric = rubric_of(file)`, and then:

- `scoring.full_scores(file, rubric)` gives a `scores.Report` by role and agent, with the worst turns.
- `violations.Violations.in_ticks(file, rubric)` counts and finds violations, for lists, pages, next and previous.
- `violations.review(file, rubric, tick, actor, agent)` sets one turn beside what was expected of it.
"""
