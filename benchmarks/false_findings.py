"""How often a sweep's statistics find something in simulated returns: of five skill-free arms, and with one skilled.

Each seed's luck reaches every arm, and each arm has as much again of its own. Both are Student's t with 5 degrees.
"""

import numpy as np

from tickgraph.evals.sweep import selection
from tickgraph.evals.sweep.paired import ALPHA, differences
from tickgraph.evals.sweep.run_results import RunResult

SWEEPS = 1_000
ARMS = 5
SKILL = 2.0
"""About 1.1 standard deviations of one run's return."""

selection.RESAMPLES = 200


def checks(returns: selection.Floats) -> list[float]:
    first, *others = (
        {seed: RunResult(status="completed", measures={"return": value}) for seed, value in enumerate(own)}
        for own in returns.T
    )
    best = selection.best_of({str(i): dict(enumerate(own)) for i, own in enumerate(returns.T)}, ARMS)
    assert best is not None
    assert best.reality_check_p is not None
    paired = any(each.is_detected for own in differences(first, others)[0] for each in own)
    return [paired, best.deflated_sharpe >= 1 - ALPHA, best.reality_check_p <= ALPHA, best.overfitting_probability]


if __name__ == "__main__":
    random = np.random.default_rng(0)
    print("skill  seeds  paired  deflated Sharpe  Reality Check  mean overfitting")
    for skill, seeds in [(0, 4), (0, 10), (0, 30), (SKILL, 10), (SKILL, 30)]:
        draws = random.standard_t(5, (SWEEPS, seeds, 1)) + random.standard_t(5, (SWEEPS, seeds, ARMS))
        draws[:, :, -1] += skill
        paired, deflated, reality, overfit = np.mean([checks(returns) for returns in draws], axis=0)
        print(f"{skill:5g}  {seeds:5}  {paired:6.1%}  {deflated:15.1%}  {reality:13.1%}  {overfit:16.2f}", flush=True)
