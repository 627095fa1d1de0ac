"""Every draw is fixed by its seed, so these statistical bounds cannot fail by chance from one run to the next."""

from statistics import NormalDist

import numpy as np
import pytest

from tickgraph.market.draws import Draws, key_of, keys_of, member_keys, pair_keys

COUNT = 20_000
KEYS = member_keys("noise", COUNT)
BASE = Draws(seed=1, tick=1).uniform("side", KEYS)
CHI_SQUARE_99 = (61.1, 148.2)
"""The 0.1% and 99.9% points with 99 degrees of freedom."""


def is_even(cells):
    counts = np.bincount(cells.astype(np.int64), minlength=100)
    low, high = CHI_SQUARE_99
    return len(counts) == 100 and low < ((counts - counts.mean()) ** 2 / counts.mean()).sum() < high


def are_independent(first, second):
    return is_even(np.floor(first * 10) * 10 + np.floor(second * 10))


def test_draws_are_uniform_across_agents():
    assert 0 < BASE.min() < BASE.max() < 1
    assert is_even(BASE * 100)


def test_one_agents_draws_are_uniform_and_independent_over_time():
    series = np.concatenate([Draws(1, tick).uniform("side", KEYS[:1]) for tick in range(4_000)])
    assert is_even(series * 100)
    assert are_independent(series[::2], series[1::2])


@pytest.mark.parametrize(
    ("seed", "tick", "purpose", "group"),
    [(2, 1, "side", "noise"), (1, 2, "side", "noise"), (1, 1, "size", "noise"), (1, 1, "side", "momentum")],
    ids=["seed", "tick", "purpose", "group"],
)
def test_changing_one_part_of_the_key_gives_independent_draws(seed, tick, purpose, group):
    assert are_independent(BASE, Draws(seed, tick).uniform(purpose, member_keys(group, COUNT)))


def test_neighbouring_agents_draw_independently():
    assert are_independent(BASE[::2], BASE[1::2])


def test_an_agents_draws_for_two_assets_are_independent():
    draws = Draws(1, 1).uniform("view", pair_keys(KEYS, keys_of(["ACME", "ACMF"])))
    assert are_independent(draws[:, 0], draws[:, 1])


def test_seed_and_tick_do_not_run_together():
    assert are_independent(Draws(1, 11).uniform("side", KEYS), Draws(11, 1).uniform("side", KEYS))


def test_normal_draws_are_standard_normal():
    assert is_even(np.array([NormalDist().cdf(x) for x in Draws(1, 1).normal("error", KEYS)]) * 100)


@pytest.mark.parametrize("kind", [Draws.bits, Draws.uniform, Draws.normal])
@pytest.mark.parametrize("count", [1, 7, 100])
def test_a_members_draw_does_not_depend_on_who_else_exists_or_acts(kind, count):
    draws = Draws(1, 1)
    everyone = kind(draws, "side", KEYS)
    assert kind(draws, "side", member_keys("noise", count)).tolist() == everyone[:count].tolist()
    assert kind(draws, "side", KEYS[count::997]).tolist() == everyone[count::997].tolist()


def test_a_names_key_is_its_blake2b_hash_in_every_process():
    assert key_of("ACME").to_bytes(8, "little").hex() == "42d69e784be28db4"  # printf ACME | b2sum -l 64
