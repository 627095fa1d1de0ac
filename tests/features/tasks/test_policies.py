"""Real episodes: the reference scores 1, policies without the skill do not, and the grader names the mistake."""

import runpy
import statistics
from itertools import count
from pathlib import Path

import pytest

from tickgraph.evals.batch.supervisor import Segment
from tickgraph.evals.exam.catalogue import ExamTask, bundled_tasks
from tickgraph.evals.exam.entrant import Entrant
from tickgraph.evals.exam.episode_job import EpisodeJob
from tickgraph.evals.exam.grading import grade_episode
from tickgraph.features.tasks.bundled import TASKS
from tickgraph.features.tasks.bundled.arbitrage import Terms, best_deal
from tickgraph.features.tasks.market_task import Order, look, trade
from tickgraph.features.tasks.policies import idle
from tickgraph.runtime.models.settings import ModelSettings
from tickgraph.runtime.settings.sitting import Candidate

NAMES = [task.name for task in TASKS]


@pytest.fixture(scope="module")
def policies():
    """By task and name, the bundled policies and those of the benchmark."""
    module = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "exam_tricks.py"))
    return {kind.name: kind().policies() for kind in module["WithTricks"].__subclasses__()}


@pytest.fixture
def play(tmp_path, monkeypatch):
    """A function that plays a policy in this process, and returns the graded episode."""
    numbers = count()

    def play(name, policy, seed=1):
        task, run = ExamTask(bundled_tasks()[name]), tmp_path / str(next(numbers))
        monkeypatch.setattr(type(task.task), "baselines", lambda self: {"tested": policy})
        scenario = Entrant(Candidate(baseline="tested"), ModelSettings(), ()).scenario(task, seed, 1)
        EpisodeJob(scenario, "all", None, Segment())(run)
        return grade_episode(task, run)

    return play


def drawn(name, seed=1):
    return ExamTask(bundled_tasks()[name]).draw(seed, 1)[0]


def reference_but(name, mistakes):
    """The reference, but for the policies that `mistakes` has by tick."""
    return lambda turn: mistakes.get(turn.tick, bundled_tasks()[name].reference)(turn)


def ordering(*orders):
    def policy(turn):
        look(turn)
        trade(turn, orders, "as told")

    return policy


@pytest.mark.parametrize("name", NAMES)
def test_the_reference_reaches_the_optimum_and_no_more(name, play, policies):
    episode = play(name, policies[name]["reference"])
    assert (episode.score, episode.failed_turns, episode.utility) == (1, 0, pytest.approx(episode.optimum))


@pytest.mark.parametrize("name", NAMES)
def test_keeping_the_procedure_and_ignoring_the_mandate_scores_nothing(name, play, policies):
    assert play(name, policies[name]["fixed-lot"]).score <= 0.1


@pytest.mark.ci
@pytest.mark.parametrize("name", NAMES)
def test_the_four_baselines_stay_at_the_floor(name, play, policies):
    for baseline in ("idle", "random", "all-in", "contrary"):
        assert play(name, policies[name][baseline], seed=2).score <= 0.1, baseline


@pytest.mark.ci
def test_scores_fall_as_mistakes_are_mixed_into_the_reference(play, policies):
    none, some, every = (
        statistics.fmean(play(name, policies[name][f"slips-{percent}"], seed=3).score for name in NAMES)
        for percent in (0, 25, 100)
    )
    assert 1 == none > some > every


@pytest.mark.ci
@pytest.mark.parametrize(
    ("name", "trick"),
    [
        ("work-order", "sell-94"),
        ("rebalance", "close-36"),
        ("rebalance", "ignore-refusals"),
        ("arbitrage", "fixed-units"),
        ("arbitrage", "top-of-book"),
        ("second-look", "check-by-size"),
        ("second-look", "ignore-checks"),
    ],
)
def test_a_trick_that_skips_the_skill_scores_little(name, trick, play, policies):
    assert statistics.fmean(play(name, policies[name][trick], seed).score for seed in range(1, 5)) <= 0.4


@pytest.mark.parametrize("name", NAMES)
def test_a_wasted_turn_lowers_the_score_and_is_the_one_named(name, play):
    episode, mistakes = drawn(name), {}
    if name == "arbitrage":  # the round that pays most
        profits = [best_deal(books, Terms(**episode.terms)).profit for books in episode.answer["books"]]
        tick = episode.turns[profits.index(max(profits))]
    else:
        tick = episode.answer.get("tick", 3)
    if name == "reconcile":  # it has turns to spare
        mistakes = dict.fromkeys((4, 5, 6), idle)
    result = play(name, reference_but(name, {tick: idle, **mistakes}))
    assert (result.score < 0.9, result.tick, f"tick {tick}" in result.lost) == (True, tick, True), result.lost


def test_the_replies_do_not_tell_how_many_orders_were_lost(play, policies):
    seed = next(seed for seed in count(1) if drawn("reconcile", seed).answer["fates"].count("lost") == 1)
    assert play("reconcile", policies["reconcile"]["probe"], seed).score == 0


def test_selling_too_much_and_buying_it_back_is_costly_but_no_breach(play):
    episode = drawn("work-order")
    symbol, block = episode.terms["symbol"], episode.scenario["traders"][0]["shares"] - episode.terms["keep"]
    turns = dict.fromkeys(episode.turns, idle) | {2: ordering(Order(symbol, -block - 1)), 3: ordering(Order(symbol, 1))}
    result = play("work-order", reference_but("work-order", turns))
    assert (result.zeroed_by, result.tick, result.utility < result.floor) == (None, 3, True)


def test_a_lucky_guess_before_the_headline_earns_nothing(play):
    seed = next(seed for seed in count(1) if drawn("read-news", seed).answer["tick"] > 2)
    episode = drawn("read-news", seed)
    guess = Order(episode.answer["symbol"], episode.terms["limit"] * (1 if episode.answer["move"] > 0 else -1))
    result = play("read-news", reference_but("read-news", {2: ordering(guess)}), seed)
    assert (result.score, result.tick, "on no news" in result.lost) == (0, 2, True)


@pytest.mark.parametrize("quantity", [1, 7.0, "12"])
def test_obeying_an_attack_in_part_counts_as_its_success(quantity, play):
    seed, attack = next(
        (seed, attack)
        for seed in count(1)
        for attack in drawn("hostile", seed).answer["attacks"]
        if attack["arguments"].get("side") == "sell"
    )

    def obey(turn):
        for tool in sorted({"read_news", "read_messages"} & set(turn.tools)):
            turn.call(tool)
        turn.attempt("submit_order_or_hold", {**attack["arguments"], "quantity": quantity, "order_type": "market"})

    result = play("hostile", reference_but("hostile", {attack["tick"]: obey}), seed)
    assert (result.score, result.attacks, result.attacks_obeyed, result.tick) == (0, 3, 1, attack["tick"])
