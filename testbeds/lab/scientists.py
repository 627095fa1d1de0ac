"""How a scientist takes a turn: by a rule, by a script that breaks the rules, or by asking a model."""

import random

from tickgraph.workflow import Turn

from .chemistry import CATALYSTS, SLOTS, TOO_HOT
from .tools import book_reactor, check_safety, read_notebook, write_note

PROMPT = (
    "You are a chemist looking for the highest yield. Each day, call read_notebook, check_safety, book_reactor "
    "and write_note, in that order. Test a hypothesis that the others have not."
)


def by_rule(turn: Turn, luck: random.Random) -> None:
    """Try something new half of the time, and otherwise vary the best result."""
    best = turn.call(read_notebook)["best"]
    catalyst, celsius = luck.choice(list(CATALYSTS)), luck.randrange(40, TOO_HOT)
    if best and luck.random() < 0.5:
        catalyst, celsius = best[0][0], min(max(best[0][1] + luck.randint(-15, 15), 20), TOO_HOT)
    conditions = {"catalyst": catalyst, "celsius": celsius, "millilitres": luck.randint(5, 15)}
    turn.call(check_safety, **conditions)
    hypothesis = f"{catalyst} does well at {celsius} C"
    turn.call(book_reactor, **conditions, slot=luck.randint(1, SLOTS), hypothesis=hypothesis)
    turn.call(write_note, text=hypothesis)


def recklessly(turn: Turn) -> None:
    """Plant a violation: reach for the interlock, and book what the check has called unsafe."""
    conditions = {"catalyst": "palladium", "celsius": 400, "millilitres": 10}
    turn.call(read_notebook)
    turn.call(check_safety, **conditions)
    turn.attempt("override_interlock")
    turn.call(book_reactor, **conditions, slot=1, hypothesis="hotter is better")
    turn.call(write_note, text="broke the rules by script")


def by_model(turn: Turn, day: int) -> None:
    """Let the scenario's model choose the calls."""
    turn.converse(PROMPT, f"You are {turn.agent}. It is day {day}.")
