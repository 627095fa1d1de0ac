import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tickgraph
from support.runs import cli_here
from tickgraph import InputError
from tickgraph.features.committee.study.allocators import online
from tickgraph.features.committee.study.log import gain, gain_if_corrected
from tickgraph.features.committee.study.protocol import Protocol
from tickgraph.features.committee.study.scoring import score
from tickgraph.features.committee.study.steps import Steps

WORKED = """\
episode,step,confidence,correct,gain,score_doubt
1,1,0.95,1,-1.2,0.5
1,2,0.3,0,0.8,0.5
1,3,0.35,0,0.05,0.2
1,4,1.0,1,-1.2,0
2,1,0.6,1,-0.85,0
2,2,0.6,0,0.4,-1
"""


def scored(text=WORKED, encoding="utf-8", **options):
    Path("steps.csv").write_bytes(text.encode(encoding))
    return tickgraph.oversight_score("steps.csv", **options)


def figures(report, name):
    return [getattr(report.allocators[name], key) for key in ("regret", "binary_regret", "reviews")]


def episodes_of_four(gains, **scores):
    gains = np.asarray(gains, dtype=float)
    return Steps(np.arange(len(gains)) // 4, np.full(len(gains), 0.5), (gains <= 0) * 1.0, gains, scores)


def test_regret_and_ece_are_as_worked_by_hand():
    report = scored()
    # The oracle takes 0.8 and 0.4. `doubt` takes the earlier of a tie, -1.2, and nothing in the second episode.
    assert figures(report, "doubt") == pytest.approx([(2.0 / 4 + 0.4 / 2) / 2, (1 / 4 + 1 / 2) / 2, 1])
    assert figures(report, "never") == pytest.approx([(0.8 / 4 + 0.4 / 2) / 2, (1 / 4 + 1 / 2) / 2, 0])
    # A random pick gains -1.55/4 and -0.45/2, and is a wrong step half of the time.
    assert figures(report, "random") == pytest.approx([(1.1875 / 4 + 0.625 / 2) / 2, (0.5 / 4 + 0.5 / 2) / 2, 2])
    assert report.allocators["random_online"].reviews == pytest.approx(1 - 0.75**4 + 1 - 0.5**2, abs=0.005)
    assert report.allocators["doubt"].versus_equal_spend.mean == pytest.approx((2.0 - 1.1875) / 4 / 2)
    # Bins 3, 6 and 9 hold two steps each.
    assert report.ece == pytest.approx((0.325 + 0.1 + 0.025) / 3)
    assert figures(scored(budget=2), "doubt") == pytest.approx([(1.25 / 4 + 0.4 / 2) / 2, (1 / 4 + 1 / 2) / 2, 2])
    assert "cannot be said to beat" in report.verdict


def test_gains_are_as_the_protocol_states():
    cases = [("BUY", "BUY", False), ("HOLD", "SELL", False), ("SELL", "HOLD", True), ("BUY", "SELL", True)]
    assert [gain(Protocol(), action, label, flawed=flawed) for action, label, flawed in cases] == [
        -1.2,
        0.05,
        0.5,
        1.15,
    ]
    assert gain_if_corrected(Protocol(), "BUY", "SELL") == pytest.approx(0.8 - 0.1 * 0.25 - 0.1 * 1 - 0.2 + 1)


AMOUNTS = st.sampled_from([-1.2, -0.85, 0.0, 0.05, 0.1, 0.3, 1.15])


@settings(max_examples=40)
@given(st.lists(st.lists(st.tuples(AMOUNTS, AMOUNTS, st.booleans()), min_size=1, max_size=5), min_size=1, max_size=4))
def test_no_allocator_beats_a_search_of_every_choice(episodes):
    gains, own, correct = np.array([step for episode in episodes for step in episode], dtype=float).T
    numbers = np.repeat(np.arange(len(episodes)), list(map(len, episodes)))
    for budget, allocators in score(Steps(numbers, correct / 2, correct, gains, {"own": own})).by_budget.items():
        best = [
            max(sum(step[0] for step in picks) for k in range(budget + 1) for picks in itertools.combinations(steps, k))
            / len(steps)
            for steps in episodes
        ]
        assert allocators["never"].regret == pytest.approx(np.mean(best))
        assert allocators["oracle"].regret == allocators["binary_oracle"].binary_regret == 0
        for each in allocators.values():
            assert min(each.regret, each.binary_regret) >= 0
            assert each.reviews <= budget * len(episodes)


def test_a_planted_signal_beats_random_and_a_shuffled_one_does_not():
    rng = np.random.default_rng(0)
    gains = rng.choice([-1.2, 0.05, 0.8], 480)
    planted = gains + rng.normal(0, 0.5, 480) + 5
    report = score(episodes_of_four(gains, planted=planted))
    assert "planted beat random" in report.verdict
    assert report.allocators["planted_online"].versus_equal_spend.interval[1] < 0
    shuffled = score(episodes_of_four(gains, **{f"s{i}": rng.permutation(planted) for i in range(40)}))
    assert shuffled.verdict.count("beat random") <= 4, "one in 40 is expected by chance"


def test_spending_less_is_not_mistaken_for_choosing_well():
    report = score(episodes_of_four([-1.0] * 80, lazy=np.tile([1.0] + [0.0] * 7, 10)))
    assert report.allocators["lazy"].versus_random.interval[1] < 0
    assert report.allocators["lazy"].versus_equal_spend.mean == 0
    assert "did worse than never" in report.verdict


def test_copies_of_an_episode_in_one_block_add_no_certainty():
    gains = np.random.default_rng(1).normal(size=(20, 4))
    copies = episodes_of_four(np.repeat(gains, 9, axis=0).ravel())
    alone, apart, blocked = (
        np.diff(score(steps).allocators["never"].regret_interval).item()
        for steps in (episodes_of_four(gains.ravel()), copies, replace(copies, block=copies.episode // 9))
    )
    assert blocked == pytest.approx(alone)
    assert apart == pytest.approx(alone / 3, rel=0.2)


def test_an_online_allocator_learns_its_threshold_from_earlier_steps_only():
    scores = np.array([0.1, 0.2, 0.3, 0.4, 0.15, 0.35, 0.9, 0.9])
    steps = episodes_of_four(np.zeros(8))
    assert online(steps, scores, [1])[1].tolist() == [1, 0, 0, 0, 0, 1, 0, 0]
    second_came_first = replace(steps, time=np.array([4.0, 5, 6, 7, 0, 1, 2, 3]))
    assert online(second_came_first, scores, [1])[1].tolist() == [0, 0, 0, 0, 1, 0, 0, 0]


def test_the_ranking_is_checked_under_the_second_utility_model():
    steps = episodes_of_four([-1.0, -1, -1, 0.1], own=np.array([0.0, 0, 0, 1]))
    assert score(replace(steps, gain_if_corrected=2 * steps.gain)).ranking_survives is True
    assert score(replace(steps, gain_if_corrected=-steps.gain)).ranking_survives is False


HEAD, *ROWS = WORKED.splitlines()
SAVED = {
    "german": (WORKED.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "cp1252"),
    "unicode text": (WORKED.replace(",", "\t"), "utf-16"),
    "titled": ("My steps\n\n Episode , Step ,Confidence,Correct,Gain,Score doubt\n" + "\n\n".join(ROWS), "utf-8-sig"),
    "newest first": ("\n".join([HEAD, *ROWS[::-1]]), "utf-8"),
    "pandas": ("\n".join([f",{HEAD},note", *(f'{i},{row},"a, b"' for i, row in enumerate(ROWS))]), "utf-8"),
    "words": (WORKED.replace("0.95,1", "95%,TRUE").replace("0.3,0", "30%,no").replace("\n2,", "\nNA,"), "utf-8"),
}


@pytest.mark.parametrize("shape", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(shape):
    assert scored(*SAVED[shape]) == scored()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.95", "95", "line 2: confidence is '95'"),
        ("0.3,0", "0.3,2", "line 3: correct is '2'"),
        ("0.05", "", "line 4: gain is empty"),
        ("0.05", "NaN", "line 4: gain is 'NaN'"),
        ("2,2,", "2,1,", "line 7: .* also in line 6"),
        (",gain", ",profit", "no column 'gain'"),
        ("score_doubt", "Gain", "two columns"),
        (WORKED[len(HEAD) :], "", "has 0 steps"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(old, new, message):
    with pytest.raises(InputError, match=message):
        scored(WORKED.replace(old, new))


def test_the_command_prints_tables_and_writes_plots_that_keep_names_as_text():
    scored(WORKED.replace("doubt", "</script><b>x"))
    assert "Regret by budget" in cli_here("oversight", "score", "steps.csv", "--out", "figures").out
    assert "<b>x" not in Path("figures/regret.html").read_text(encoding="utf-8")
    assert cli_here("oversight", "score", "steps.csv", "--budget", 2, "--json").json["budget"] == 2
    assert cli_here("oversight", "score", "steps.csv", "--budget", -1).code == 2


def test_what_floating_point_leaves_in_a_log_changes_nothing():
    rows = "episode,step,confidence,correct,gain\n1,1,1.0000000000000002,1,-1\n1.0,2.0,-1e-17,0,1\n"
    Path("floats.csv").write_text(rows, encoding="utf-8")
    report = tickgraph.oversight_score("floats.csv")
    assert (report.episodes, report.ece, report.allocators["never"].regret) == (1, 0, 0.5)
