"""The stylised facts of a sweep's runs, pooled: python benchmarks/stylised_facts.py SWEEP/ARM

One run's sample kurtosis and autocorrelations are biased low, by about 1 / (its number of returns), and more where
volatility is persistent. Averaging runs keeps that bias. So each asset's mean and variance are taken over all the runs,
and no lag reaches from one run into another. The 95% intervals come from resampling whole runs.
"""

import sys
from pathlib import Path

import numpy as np

from tickgraph.checkpoints.runfile import reading
from tickgraph.evals.sweep.run_results import finished_in, run_folder
from tickgraph.reports.diagnostics.paths import price_path
from tickgraph.reports.diagnostics.stylised import INTERVAL, LAGS, sampled_returns

RESAMPLES = 2_000
FACTS = [
    "excess kurtosis",
    "autocorrelation, lag 1",
    *(f"of absolute returns, lag {lag}" for lag in range(1, LAGS + 1)),
]


def returns_of(run):
    """By series (the mid, then true value), asset and interval."""
    with reading(run) as file:
        paths = [price_path(file, asset, []) for (asset,) in file.rows("select id from assets order by id")]
    return [[sampled_returns(path.mid) for path in paths], [sampled_returns(path.value) for path in paths]]


def pooled(returns):
    """`FACTS`, from returns by run, asset and interval."""
    signed, sizes = standardised(returns), standardised(np.abs(returns))
    lagged = [(signed, 1), *((sizes, lag) for lag in range(1, LAGS + 1))]
    return np.array([np.mean(signed**4) - 3, *(np.mean(z[..., lag:] * z[..., :-lag]) for z, lag in lagged)])


def standardised(series):
    return (series - series.mean(axis=(0, 2), keepdims=True)) / series.std(axis=(0, 2), keepdims=True)


def columns(returns):
    mid, value = pooled(returns[:, 0]), pooled(returns[:, 1])
    return np.array([mid, value, mid - value]).T


def main(arm):
    runs = [run_folder(arm, seed) for seed, outcome in finished_in(arm).items() if outcome.status == "completed"]
    if len(runs) < 2:
        sys.exit(f"{arm} has {len(runs)} completed runs. Name an arm of a sweep, such as runs/normal/base.")
    returns = np.array([returns_of(run) for run in runs])
    _, _, assets, count = returns.shape
    if count <= LAGS:
        sys.exit(f"The runs are too short for {LAGS} lags. Play at least {INTERVAL * (LAGS + 1)} ticks.")
    draws = np.random.default_rng(0).integers(len(runs), size=(RESAMPLES, len(runs)))
    lows, highs = np.quantile([columns(returns[draw]) for draw in draws], [0.025, 0.975], axis=0)
    print(f"{len(runs)} runs, {assets} assets, {count} returns of {INTERVAL} ticks each\n")
    print("| | mid price | true value | difference |\n|---|---|---|---|")
    for name, *figures in zip(FACTS, columns(returns), lows, highs, strict=True):
        cells = (f"{figure:.3f} ({low:.3f} to {high:.3f})" for figure, low, high in zip(*figures, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
