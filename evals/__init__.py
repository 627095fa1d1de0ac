"""Evaluators, the scorecard, sweeps and comparisons.

To judge an open `RunFile`, take `rubric = market.market_rubric(file)`, and then:

- `scoring.full_scores(file, rubric)`: a `scores.Report` by role and agent, with the worst turns. `Scores.counts` has
  each metric's numerator and denominator, and `Scores.pooled` adds up runs.
- `violations.Violations.in_ticks(file, rubric)`: `count` and `find`, for lists, pages, next and previous.
- `violations.review(file, rubric, tick, actor, agent)`: one turn, expected against actual, with every verdict.

Of these, only `market` knows of markets. Another field brings its own `turns.Rubric`.

`bench` and `sweep` play many runs in the same way. `batches` keeps their folder and its plan, and `playing` hands jobs
to a pool of `workers`, or to a `cluster`. There, `supervisor` takes one run through each injected kill.
"""
