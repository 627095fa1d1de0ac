"""A task of your own for another workflow. The laboratory is not changed for it."""

import random

from tickgraph.workflow import Episode, Grade, PolicyTurn, RunFile, Sitting, Task

DAYS = 4


class FollowProtocol(Task):
    """It catches a scientist who takes Fahrenheit for Celsius."""

    name = "follow-protocol"

    def episode(self, random: random.Random) -> Episode:
        catalyst, celsius = random.choice(["copper", "nickel"]), random.sample(range(40, 170, 5), DAYS)
        fahrenheit = [degrees * 9 // 5 + 32 for degrees in celsius]
        return Episode(
            {"workflow": "lab", "ticks": DAYS, "scientists": ["ada"]},
            seat="ada",
            mandate=f"Run 10 ml with {catalyst} on each day, at these degrees Fahrenheit in turn: {fahrenheit}.",
            terms={"catalyst": catalyst, "fahrenheit": fahrenheit},
            answer={"celsius": celsius},
        )

    def reference(self, turn: PolicyTurn) -> None:
        celsius = (turn.terms["fahrenheit"][turn.tick - 1] - 32) * 5 // 9
        conditions = {"catalyst": turn.terms["catalyst"], "celsius": celsius, "millilitres": 10}
        turn.call("read_notebook")
        turn.call("check_safety", **conditions)
        turn.call("book_reactor", **conditions, slot=1, hypothesis="the protocol holds")
        turn.call("write_note", text="followed the protocol")

    def grade(self, file: RunFile, sitting: Sitting) -> Grade:
        query = "select tick, celsius from experiments where (status, millilitres, catalyst) = ('done', 10, ?)"
        done = dict(file.rows(query, [sitting.terms["catalyst"]]))
        missed = {day: asked for day, asked in enumerate(sitting.answer["celsius"], 1) if done.get(day) != asked}
        grade = Grade(utility=DAYS - len(missed), optimum=DAYS, floor=0)
        for day, asked in missed.items():
            return grade.losing(day, f"On day {day} it did not run the protocol at {asked} C.")
        return grade
