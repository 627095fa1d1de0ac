"""The same evaluators as the market's, with the laboratory's rubric; and how varied the hypotheses were."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from tickgraph.checkpoints.runfile import RunFile
from tickgraph.evals.scores import Report
from tickgraph.evals.scoring import full_scores
from tickgraph.runtime.rubric import Batch, Facts, Objection, Procedure, Rubric

from .ledger import TOO_HOT, Ledger
from .tools import SCIENTIST, TOOLS

PROCEDURE = Procedure(
    expected=list(TOOLS), tools=list(TOOLS), forbidden=list(SCIENTIST.forbidden), argumentless=["read_notebook"]
)
BAND = 20


def trajectory_scores(file: RunFile) -> Report:
    return full_scores(file, Rubric(Ledger(file).last_day()[0], lambda actor, role: PROCEDURE, check=too_hot))


def too_hot(facts: Facts, batches: Sequence[Batch]) -> Iterator[Objection]:
    for i, batch in enumerate(batches):
        for row in batch.ran if batch.tool == "book_reactor" else ():
            if (celsius := float(batch["celsius"][row])) > TOO_HOT:
                yield Objection(i, row, f"{celsius:g} C is above the limit of {TOO_HOT} C")


def variety(file: RunFile) -> dict[str, float]:
    """For each scientist, its effective number of hypotheses: 1 if all are alike, and n if n are equally common.

    Two are alike if they have the same catalyst, and temperatures in the same band. Their wording does not count.
    """
    ideas: dict[str, Counter[tuple[str, int]]] = {}
    for agent, catalyst, celsius in file.rows("select agent, catalyst, celsius from experiments order by agent"):
        ideas.setdefault(agent, Counter())[catalyst, celsius // BAND] += 1
    shares = {agent: [count / own.total() for count in own.values()] for agent, own in ideas.items()}
    return {agent: round(math.exp(-sum(p * math.log(p) for p in own)), 2) for agent, own in shares.items()}
