"""Calls to the outside world, against a bank that counts what it pays."""

from functools import partial
from pathlib import Path

import pytest
from distributed import LocalCluster

import tickgraph
from support import shops
from support.people import someone_else
from support.runs import KILLED, cli, cli_here, column, saved, tamper
from tickgraph import Decision, RunError


def items(bank):
    return [payment["item"] for payment in bank.payments]


def receipts(run):
    return column(run, "select receipt from sales")


def test_verify_and_unchanged_forks_repeat_no_call(shop, bank):
    run = tickgraph.run(shop(bank=bank.url), out="run")
    assert tickgraph.verify(run).ok
    for options in ({"at": 0}, {"at": 1, "fresh": True}):
        child = tickgraph.fork(run, **options)
        assert (child.digest, tickgraph.fork(child, at=0).digest) == (run.digest, run.digest)
    assert items(bank) == ["item 1", "item 2", "item 3"]
    assert receipts("run") == ["receipt 1", "receipt 2", "receipt 3"]


def test_a_replay_whose_journal_lacks_a_call_fails_and_sends_nothing(shop, bank):
    tickgraph.run(shop(bank=bank.url), out="run")
    tamper("run", "delete from effects where tick = 2")
    assert "holds no result of the call pay" in tickgraph.verify("run").problems[0]
    assert len(bank.requests) == 3


def test_a_fork_asks_before_a_call_that_its_parent_did_not_make(shop, bank):
    run = tickgraph.run(shop(bank=bank.url))
    child = tickgraph.fork(run, at=1, overrides={"cents": 5}, out="child")
    assert (child.pending.kind, child.pending.details["arguments"]["cents"], len(bank.payments)) == ("new_effect", 5, 3)
    tickgraph.approve(child, approve="none")
    assert receipts("child") == ["receipt 1", "receipt 4", "refused: it was not approved"]
    assert tickgraph.verify("child").ok


def test_equal_calls_and_other_runs_have_keys_of_their_own(shop, bank):
    for _ in range(2):
        tickgraph.run(shop("twice", bank=bank.url))
    assert len(set(bank.requests)) == 12


@pytest.mark.parametrize(("point", "again", "receipt"), [("intent", True, "receipt 2"), ("effect", False, None)])
def test_where_the_outcome_is_unknown_only_a_person_decides(shop, bank, point, again, receipt):
    assert cli("run", saved(shop(bank=bank.url)), "--out", "run", "--fault", f"kill:{point}@2").code == KILLED
    paid = len(bank.payments)
    for policy in ("all", "none", lambda question: Decision(approved=True)):
        waiting = tickgraph.resume("run", approve=policy)
        assert (waiting.status, waiting.pending.kind, len(bank.payments)) == ("waiting", "effect", paid)
    assert tickgraph.approve("run", reject=not again).status == "completed"
    assert (items(bank), receipts("run")[1]) == (["item 1", "item 2", "item 3"], receipt)
    assert tickgraph.verify("run").ok


def test_a_node_cannot_swallow_an_unknown_outcome_and_each_further_attempt_is_asked_about(shop, bank):
    bank.statuses = [500, 500]
    first = tickgraph.run(shop(bank=bank.url, ticks=1), out="run", approve="all").pending
    second = tickgraph.approve("run").pending
    assert ("HTTP Error 500" in first.summary, second.subject != first.subject, len(bank.requests)) == (True, True, 2)
    tickgraph.approve("run", reject=True)
    assert (receipts("run"), len(bank.requests)) == ([None], 2)


def test_a_refusal_is_journalled_and_a_call_that_never_arrived_is_retried(shop, bank):
    bank.statuses = [402, 503, 503]
    tickgraph.run(shop(bank=bank.url), out="run")
    assert receipts("run") == ["refused: no funds", "receipt 1", "receipt 2"]
    assert tickgraph.verify("run").ok


def test_a_failed_call_is_sent_again_under_its_key_where_that_is_safe(shop, bank):
    bank.deduplicates, bank.statuses = True, [500, 500]
    assert tickgraph.run(shop("async", bank=bank.url, ticks=1), approve="all").status == "completed"
    assert (len(bank.requests), len(bank.payments)) == (5, 3)


def test_arguments_that_differ_when_a_node_runs_again_are_not_sent_unasked(shop, bank):
    run = tickgraph.run(shop("random_item", bank=bank.url), faults=["crash@1"], approve="all")
    assert ("clock or on chance" in run.pending.summary, len(bank.payments)) == (True, 1)
    assert (tickgraph.approve(run, reject=True).status, len(bank.payments)) == ("completed", 3)


def test_a_fork_whose_arguments_never_settle_stops_and_sends_nothing(shop, bank):
    run = tickgraph.run(shop("random_item", bank=bank.url, ticks=1))
    with pytest.raises(RunError, match="differ each time"):
        tickgraph.fork(run, at=0, approve="all")
    assert len(bank.payments) == 1


def test_a_key_in_an_argument_reaches_the_bank_and_not_the_run(shop, bank, monkeypatch):
    monkeypatch.setenv("BANK_API_KEY", secret := "bank-secret-0123456789")
    monkeypatch.setitem(shops.NODES, "plain", [lambda state: shops.pay(bank.url, secret, 1) and None])
    assert tickgraph.verify(tickgraph.run(shop(ticks=1), out="run")).ok
    assert items(bank) == [secret]
    assert not any(secret.encode() in file.read_bytes() for file in Path("run").iterdir())


def test_someone_elses_run_does_not_choose_whom_i_pay_until_i_agree(shop, bank):
    with someone_else():
        run = tickgraph.run(shop("async", bank=bank.url, ticks=1))
    assert (tickgraph.verify(run).ok, tickgraph.status(run).stakes.trusted) == (True, False)
    for command in (tickgraph.resume, tickgraph.approve, partial(tickgraph.fork, at=0)):
        with pytest.raises(tickgraph.InputError, match=bank.url):
            command(run, approve="all")
    assert not bank.requests
    assert tickgraph.resume(run, approve="all", trust=True).measures == {"sales": 3}


def test_a_set_is_the_same_argument_in_another_process(shop, bank):
    cli("run", saved(shop("basket", bank=bank.url)), "--out", "run", env={"PYTHONHASHSEED": "1"})
    assert (tickgraph.fork("run", at=0, approve="all").status, len(bank.payments)) == ("completed", 3)


def test_a_refusal_that_no_node_catches_says_what_to_do(shop, bank):
    bank.statuses = [402]
    with pytest.raises(RunError, match=r"node_0 was refused: no funds\. Catch Refused"):
        tickgraph.run(shop("twice", bank=bank.url))


def test_an_effect_outside_a_run_is_refused(bank):
    with pytest.raises(RunError, match="outside a node"):
        shops.pay(bank.url, "item", 1)
    assert not bank.requests


@pytest.mark.ci
def test_a_cluster_makes_no_outside_call_and_the_sweep_goes_on_without_it(shop, bank):
    options = {"n_workers": 1, "processes": False, "host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(scheduler_port=0, **options) as cluster:
        refused = cli_here(
            "sweep", saved(shop(bank=bank.url)), "--seeds=1", "--out=s", "--cluster", cluster.scheduler_address
        )
    assert (refused.code, "without --cluster" in refused.out + refused.err, bank.requests) == (1, True, [])
    assert cli_here("sweep", "scenario.yaml", "--seeds=1", "--out=s").code == 0
    assert items(bank) == ["item 1", "item 2", "item 3"]
