"""Model budgets. They are checked between ticks, from the journal, so thread timing never decides who is cut off."""

from dataclasses import dataclass, field

from ..runtime.approvals import Decision, Question
from .context import RunContext
from .questions import about_budget


@dataclass
class Spending:
    """By the keys of `budget`. None is unknown, and a limit of None has been waived."""

    spent: dict[str, float | None] = field(default_factory=dict)
    limits: dict[str, float | None] = field(default_factory=dict)


def over_budget(run: RunContext, tick: int, spending: Spending, answers: dict[str, Decision]) -> Question | None:
    """Bring `spending` up to the last tick, and return the first question about it that has not been approved."""
    budget = run.scenario.budget.model_dump(exclude_none=True)
    if not budget:
        return None
    used = run.models.journal.usage("tick = ?" if spending.spent else "tick <= ?", (tick - 1,)).spent()
    for measure, allowance in budget.items():
        before, now = spending.spent.get(measure, 0), used[measure]
        spent = spending.spent[measure] = None if before is None or now is None else round(before + now, 10)
        limit = spending.limits.get(measure, allowance)
        if limit is None or (spent is not None and spent < limit):
            continue
        question = about_budget(tick, measure, spent, limit, allowance)
        if question.key not in answers or not answers[question.key].approved:
            return question
        raised = (question.editable | answers[question.key].edits).get("limit")
        spending.limits[measure] = raised if isinstance(raised, int | float) else None
    return None
