"""Forks of rule markets: what they share with their parent, what they change, and what is refused."""

import hashlib
import shutil
from pathlib import Path

import pytest

import tickgraph
from support.runs import (
    KILLED,
    artifact,
    cli,
    cli_here,
    column,
    history,
    kill,
    query,
    saved,
    shock,
    tamper,
    tiny,
    with_large_orders,
)
from tickgraph import DamagedRunError, InputError
from tickgraph.graph import ledger
from tickgraph.runtime.approvals import Approvals

LIFTED = {"tick": 6, "symbol": "ACME", "side": "buy", "quantity": 500, "price": 110.0}
RESTING = {"tick": 2, "symbol": "ACME", "side": "buy", "quantity": 50, "price": 97.0}


def market(**changes):
    """The desk's first bid rests until the shock of tick 5 brings the price down to it."""
    desk = {"kind": "script", "name": "desk", "orders": [RESTING, LIFTED]}
    return tiny(**{"ticks": 9, "traders": [*tiny()["traders"], desk], "events": [shock(5)], **changes})


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    return tickgraph.run(market(), out=tmp_path_factory.mktemp("fork") / "parent", approve="all")


def digests(run):
    return column(getattr(run, "run", run), "select digest from ticks order by tick")


def fingerprint(folder):
    """SQLite's index of its log, and the lock, hold nothing of the run."""
    files = [path for path in Path(folder).iterdir() if path.name not in (".lock", "run.db-shm")]
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def desk_order(run, tick):
    return query(run, "select quantity, filled, status from orders where (agent, tick) = ('desk', ?)", tick)[0]


@pytest.mark.parametrize("at", [0, 4, 5, 9])
def test_a_fork_with_no_change_ends_as_its_parent_did_and_leaves_it_untouched(parent, at):
    before = fingerprint(parent.run)
    child = tickgraph.fork(parent, at=at, out="child")  # it would pause, were the answer not reused

    assert (child.status, child.digest, child.forked_from.tick) == ("completed", parent.digest, at)
    assert fingerprint(parent.run) == before
    assert history("child") == history(parent.run)
    for name in ("events.jsonl", "trace.jsonl.gz", "risk.json"):
        assert Path("child", name).read_bytes() == Path(parent.run, name).read_bytes()


def test_a_fork_holds_orders_and_snapshots_as_they_stood_at_its_tick(monkeypatch):
    monkeypatch.setattr(ledger, "SNAPSHOT_EVERY", 3)
    tickgraph.run(market(), out="parent", approve="all")
    tickgraph.run(market(), ticks=4, out="short")
    child = tickgraph.fork("parent", at=4, fresh=True, out="child")

    assert (child.status, child.pending.tick) == ("waiting", 5)
    assert (desk_order("parent", 2), desk_order("child", 2)) == ((50, 50, "filled"), (50, 0, "open"))
    assert history("child") == history("short")
    assert column("child", "select tick from snapshots") == [3]
    assert tickgraph.approve("child").digest == tickgraph.status("parent").digest


@pytest.mark.parametrize(
    ("overrides", "parts_at"),
    [
        ({"risk.max_order_quantity": 1}, 4),
        ({"traders.1.activity": 0}, 4),
        ({"market.taker_fee_bps": 50}, None),
        ({"assets.0.volatility": 0.05}, None),
        ({"traders.2.orders.1.quantity": 7}, 6),
        ({"events.1": {"tick": 4, "value_change": 0.1}}, None),
        ({"faults": [{"kind": "overload", "tick": 5, "capacity": 1}]}, 5),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_change_holds_from_the_next_tick_and_the_fork_still_replays_from_tick_1(parent, overrides, parts_at):
    tickgraph.fork(parent, at=3, overrides=overrides, out="child")
    first = next(tick for tick, (a, b) in enumerate(zip(digests(parent), digests("child"), strict=True), 1) if a != b)

    assert first == parts_at if parts_at else first > 3
    assert tickgraph.compare(parent, "child").first_different_tick == first
    assert tickgraph.verify("child").problems == []


def test_a_changed_limit_is_the_same_as_an_event_that_changes_it(parent):
    child = tickgraph.fork(parent, at=3, overrides={"risk.max_order_quantity": 20}, out="child")
    event = {"tick": 4, "risk": {"max_order_quantity": 20}}

    assert child.digest == tickgraph.run(market(events=[shock(5), event]), out="planned", approve="all").digest
    assert (desk_order("child", 2)[0], desk_order("child", 6)[0]) == (50, 20)


def test_a_fork_keeps_what_an_event_did_to_a_limit_unless_it_names_that_limit():
    tickgraph.run(market(events=[{"tick": 3, "risk": {"max_order_quantity": 20}}]), out="parent", approve="all")
    tickgraph.fork("parent", at=4, overrides={"risk.max_drawdown": 0.4}, out="other")
    tickgraph.fork("parent", at=4, overrides={"risk.max_order_quantity": 100_000}, out="restored")

    assert [desk_order(run, 6)[0] for run in ("parent", "other", "restored")] == [20, 20, 500]
    assert [each.key for each in tickgraph.compare("parent", "restored").setup] == ["risk.max_order_quantity"]


def test_a_fork_at_0_is_a_run_of_the_changed_scenario_and_one_at_the_end_is_a_longer_run(parent):
    overrides = {"risk.max_order_quantity": 20, "market.taker_fee_bps": 9}
    early = tickgraph.fork(parent, at=0, overrides=overrides, out="early")
    late = tickgraph.fork(parent, at=9, overrides={"ticks": 11}, out="late")

    assert early.digest == tickgraph.run(market(), overrides=overrides, out="changed", approve="all").digest
    assert late.digest == tickgraph.run(market(), ticks=11, out="longer", approve="all").digest
    assert (late.ticks, tickgraph.compare(parent, late).first_different_tick) == (11, 10)


@pytest.mark.ci
def test_forks_of_a_fork_stand_alone_and_keep_its_change_whether_they_begin_before_or_after_it(parent):
    shutil.copytree(parent.run, "parent")
    overrides = {"market.taker_fee_bps": 50, "risk.max_order_quantity": 20, "traders.1.activity": 0.5}
    child = tickgraph.fork("parent", at=4, overrides=overrides, out="child")
    same = [tickgraph.fork(child, at=at, out=f"same-{at}").digest for at in (2, 4, 6)]
    tickgraph.fork(child, at=2, overrides={"risk.max_order_quantity": 30}, out="earlier")
    tickgraph.fork(child, at=4, overrides={"market.taker_fee_bps": 0}, fresh=True, out="waiting")
    shutil.rmtree("parent")
    shutil.rmtree("child")

    assert same == [child.digest] * 3
    assert tickgraph.approve("waiting").status == "completed"
    assert (desk_order("earlier", 6)[0], desk_order("waiting", 6)[0]) == (30, 20)
    assert [tickgraph.verify(run).problems for run in ("same-2", "earlier", "waiting")] == [[], [], []]
    assert tickgraph.evaluate("waiting").rule.turns == tickgraph.status("waiting").decisions


def test_verify_needs_the_record_of_which_settings_held_when(parent):
    tickgraph.fork(parent, at=3, overrides={"traders.1.activity": 0}, out="child")
    tamper("child", "delete from run where key = 'changes'")

    assert tickgraph.verify("child").first_different_tick == 1


def test_flip_gives_the_opposite_answer_to_one_approval_and_reuses_the_others():
    person = lambda question: tickgraph.Decision(approved=True)  # noqa: E731
    tickgraph.run(with_large_orders(2, 5, events=[shock(4, value_change=-0.01)]), out="parent", approve=person)
    tickgraph.fork("parent", at=1, flip="events.0", out="child")
    tickgraph.fork("parent", at=1, flip="next", out="next")
    answers = "select tick, json_extract(decision, '$.approved'), inherited from approvals"

    assert query("child", answers) == [(2, 1, 1), (4, 0, 0), (5, 1, 1)]
    assert query("next", answers) == [(2, 0, 0), (4, 1, 1), (5, 1, 1)]
    assert artifact("child", "cost.json")["inherited_usd"] == pytest.approx(2, abs=0.01)
    assert tickgraph.verify("child").problems == []
    with pytest.raises(InputError, match=r"Did you mean 'events\.0'"):
        tickgraph.fork("parent", at=1, flip="event.0")


def test_a_question_that_has_changed_is_asked_again(parent):
    child = tickgraph.fork(parent, at=4, overrides={"events.0.value_change": -0.2}, out="child")

    assert child.status == "waiting"
    assert "-20.0%" in child.pending.summary


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--set seed=8", "seed: this would rewrite the past, since every draw"),
        ("--set assets.0.price=90", "the market opened with"),
        ("--set assets.0.symbol=XYZ", "the market opened with"),
        ("--set traders.0.count=4", "the accounts were opened"),
        ("--set traders.0.kind=noise", "the accounts were opened"),
        ("--set market_makers.0.cash=1", "the accounts were opened"),
        ("--set market_makers=[]", "the accounts were opened"),
        ("--set extensions=[mine.py]", "have played the shared ticks"),
        ("--set traders.0.forbidden_tools=[rebalance]", "scored against it"),
        ("--set events.0.value_change=0.1", "changes tick 5, which the fork shares"),
        ("--set events.0.tick=7", "or fork at 4"),
        ("--set events=[]", "changes tick 5"),
        ("--set events.1={tick:_1,_news:_Hello}", "changes tick 1"),
        ("--set traders.2.orders.0.price=96", "traders.2.orders: this would rewrite the past"),
        ("--set faults=[{kind:_overload,_tick:_2}]", "faults: this would rewrite the past"),
        ("--set ticks=4", "cannot end at 4"),
        ("--set risk.max_leverge=1", "Did you mean 'max_leverage'?"),
        ("--at 10", "Choose from 0 to 9"),
        ("--at -1", "Choose from 0 to 9"),
        ("--flip next", "Its last answer was in tick 5"),
        ("--model gpt", "no seat for a model"),
    ],
)
def test_what_cannot_be_forked_is_refused_with_the_reason_and_leaves_nothing(parent, arguments, reason):
    words = [word.replace(":_", ": ").replace(",_", ", ") for word in arguments.split()]
    result = cli_here("fork", parent.run, "--at", 5, *words)

    assert (result.code, list(Path().iterdir())) == (2, [])
    assert reason in result.err


def test_a_fork_is_never_made_in_its_parents_folder(parent):
    with pytest.raises(InputError, match="stays untouched"):
        tickgraph.fork(parent, at=1, out=Path(parent.run, "child"))


def test_a_parent_whose_ledger_is_damaged_is_named(parent):
    shutil.copytree(parent.run, "parent")
    tamper("parent", "update order_rows set quantity = quantity + 1 where tick = 2")

    with pytest.raises(DamagedRunError, match=r"parent/run\.db"):
        tickgraph.fork("parent", at=3, out="child")
    assert not Path("child/run.db").exists()


def test_a_live_run_can_be_forked(parent):
    children = []

    def fork_at_3(folder, committed, planned):
        if committed == 3:
            children.append(tickgraph.fork(folder, at=3, out="child", approve="all"))

    live = tickgraph.run(market(), out="live", approve="all", progress=fork_at_3)

    assert [children[0].digest, live.digest] == [parent.digest] * 2


@pytest.mark.ci
def test_a_killed_parent_keeps_its_bytes_and_passes_on_only_the_faults_that_shape_the_market():
    overloads = [{"kind": "overload", "tick": tick, "capacity": 2} for tick in (2, 8)]
    scenario = saved(market(faults=[kill("risk_gate", 4), kill("exchange", 7), *overloads]))
    assert cli("run", scenario, "--out", "parent").code == KILLED
    before = fingerprint("parent")
    result = cli("fork", "parent", "--at", 3, "--out", "child", "--approve", "all", "--json")

    assert "run.db-wal" in before
    assert fingerprint("parent") == before
    assert result.json["digest"] == tickgraph.run(market(faults=overloads), out="clean", approve="all").digest
    assert [(f["tick"], f["fired"]) for f in artifact("child", "recovery.json")["faults"]] == [(2, True), (8, True)]


def test_a_fork_that_is_cut_off_while_copying_leaves_no_run_and_can_be_made_again(parent, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Approvals, "inherit", interrupt)
        tickgraph.fork(parent, at=4, out="child")

    assert not Path("child/run.db").exists()
    assert tickgraph.fork(parent, at=4, out="child").digest == parent.digest


def test_a_fork_that_is_killed_as_its_settings_change_resumes_under_the_new_ones(parent):
    overrides = {"market.taker_fee_bps": 50, "traders.1.activity": 0.5}
    child = tickgraph.fork(parent, at=4, overrides=overrides, out="child")
    faults = "faults=[{kind: kill, at: exchange, tick: 4}]"

    assert cli("fork", "child", "--at", 3, "--set", faults, "--out", "killed").code == KILLED
    assert tickgraph.resume("killed").digest == child.digest
