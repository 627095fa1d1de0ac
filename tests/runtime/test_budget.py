"""A budget is a cap: every attempt counts against it, and only a person raises it."""

import shutil
from pathlib import Path

import pytest
from langchain_openai import ChatOpenAI

import tickgraph
from support.models import DONE, at_first, completion, desk, each_turn, play
from support.runs import cli, cli_here, history, saved, shock
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

# One call in each turn, of 1,100 tokens and $0.002.
SCRIPT = each_turn(completion(usage={"prompt_tokens": 1_000, "completion_tokens": 100, "total_tokens": 1_100}))
HANG = Reply(delay=60)


@pytest.mark.parametrize(
    ("measure", "limit", "spent"), [("calls", 2, 2), ("tokens", 2_000, 2_200), ("usd", 0.003, 0.004)]
)
def test_a_spent_budget_pauses_the_run_and_an_approval_allows_as_much_again(measure, limit, spent):
    with ScriptedServer(SCRIPT) as server:
        run = tickgraph.run(desk(ticks=5, budget={measure: limit}), out="run", base_url=server.url)
        assert (run.status, run.ticks, len(server.requests)) == ("waiting", 2, 2)
        assert (run.pending.kind, run.pending.details) == ("budget", {"spent": spent, "limit": limit})
        assert (tickgraph.approve("run").ticks, len(server.requests)) == (4, 4)
        assert tickgraph.approve("run").status == "completed"
    assert tickgraph.verify("run").problems == []


@pytest.mark.parametrize("policy", ["all", lambda question: tickgraph.Decision(approved=True)])
def test_no_policy_raises_a_budget_in_any_command(policy):
    with ScriptedServer(stand_in) as server:
        options = {"approve": policy, "base_url": server.url}
        run = tickgraph.run(desk({"count": 3}, ticks=4, budget={"calls": 4}), out="run", **options)
        assert (run.status, run.pending.kind, len(server.requests)) == ("waiting", "budget", 4)
        assert (tickgraph.resume("run", **options).status, len(server.requests)) == ("waiting", 4)
        assert (tickgraph.approve("run", **options).status, len(server.requests)) == ("waiting", 8)
        assert (tickgraph.fork("run", at=0, fresh=True, **options).status, len(server.requests)) == ("waiting", 12)


@pytest.mark.ci
def test_a_sweep_waits_at_each_runs_budget_and_stops_at_its_own():
    with ScriptedServer(stand_in) as server:
        found = tickgraph.sweep(desk(ticks=4, budget={"calls": 4}), seeds=2, base_url=server.url)
        assert (found.status, len(found.pending), len(server.requests)) == ("waiting", 2, 8)
        found = tickgraph.sweep(desk({"count": 3}, ticks=4), seeds=3, budget={"calls": 7}, base_url=server.url)
        assert (found.status, len(server.requests)) == ("stopped", 8 + 7)


def test_a_cap_in_mid_tick_changes_nothing_but_when_the_calls_are_made():
    free, requests = play(stand_in, desk({"count": 3}, ticks=2), out="free")
    asked = []

    def person(question):
        asked.append((question.tick, question.subject))
        return tickgraph.Decision(approved=True, by="person")

    capped, capped_requests = play(stand_in, desk({"count": 3}, ticks=2, budget={"calls": 7}), approve=person)

    assert asked == [(1, "calls"), (1, "calls#2"), (2, "calls"), (2, "calls#2")]
    assert (capped.digest, len(capped_requests), history("run")) == (free.digest, len(requests), history("free"))
    assert tickgraph.verify("run").problems == []


def test_turns_that_run_at_once_pass_a_limit_in_dollars_by_one_call_at_most():
    run, requests = play(SCRIPT, desk({"count": 12}, budget={"usd": 0.005}))
    assert (run.status, len(requests), run.model.cost_usd) == ("waiting", 3, 0.006)


@pytest.mark.parametrize("failure", [HANG, Reply(status=500), Reply(status=429), Reply(cut=True)])
def test_an_attempt_without_a_reply_counts(failure):
    run, requests = play(each_turn(failure), desk(model={"timeout": 0.3}, ticks=3, budget={"calls": 1}), approve="all")
    assert (run.status, len(requests), run.model.attempts) == ("waiting", 1, 1)


def test_an_unanswered_attempt_counts_at_the_most_that_it_can_have_cost():
    # Its 1,000 tokens of output alone would be $0.01.
    run, requests = play(each_turn(HANG), desk(model={"timeout": 0.3, "max_tokens": 1_000}, budget={"usd": 0.01}))
    assert "got no answer count at the most" in run.pending.summary
    assert (run.status, len(requests)) == ("waiting", 1)


def test_the_cost_of_an_unanswered_attempt_is_unknown_and_that_of_a_refused_one_is_nothing():
    with ScriptedServer(at_first(HANG, then=SCRIPT)) as server:
        result = cli_here("run", saved(desk(model={"timeout": 0.5})), "--out", "run", "--base-url", server.url)
    model = tickgraph.status("run").model
    assert (model.cost_usd, model.replies_cost_usd, model.unanswered) == (None, 0.002, 1)
    assert "cost unknown" in result.out

    run, _ = play(at_first(Reply(status=500), then=SCRIPT), out="refused")
    assert (run.model.cost_usd, run.model.attempts) == (0.002, 2)


def test_an_approval_can_set_the_new_limit_but_not_to_what_is_spent():
    with ScriptedServer(SCRIPT) as server:
        tickgraph.run(desk(ticks=6, budget={"calls": 3}), out="run", base_url=server.url)
        for limit in (1, 3):
            with pytest.raises(tickgraph.InputError, match="3 calls is used already"):
                tickgraph.approve("run", edits={"limit": limit})
        with pytest.raises(tickgraph.InputError, match="they used 3"):
            tickgraph.fork("run", at=3, overrides={"budget.calls": 2})
        assert len(server.requests) == 3
        assert tickgraph.approve("run", edits={"limit": 4}).ticks == 4


def test_a_parents_raise_does_not_pay_for_its_forks_new_calls():
    with ScriptedServer(SCRIPT) as server:
        tickgraph.run(desk(ticks=4, budget={"calls": 2}), out="run", base_url=server.url)
        tickgraph.approve("run")
        fork = tickgraph.fork("run", at=2, overrides={"traders.2.persona": "Be bold."}, approve="all")
    assert (fork.status, len(server.requests)) == ("waiting", 4)


def test_after_a_rejection_nothing_more_is_spent_even_on_the_narrative():
    run, requests = play(SCRIPT, desk(ticks=5, budget={"calls": 2}, narrative={"model": "default"}), approve="none")
    assert (run.status, run.ticks, len(requests)) == ("stopped", 2, 2)
    assert "budget" in Path("run/narrative.md").read_text(encoding="utf-8").splitlines()[2]
    assert tickgraph.verify("run").problems == []


def test_the_narrative_is_within_the_budget_too():
    run, requests = play(SCRIPT, desk(ticks=2, budget={"calls": 2}, narrative={"model": "default"}))
    assert (run.status, len(requests)) == ("completed", 2)


def test_a_budget_that_cannot_be_measured_asks_a_person_once():
    with ScriptedServer(SCRIPT) as server:
        scenario = desk(model={"price": None}, ticks=4, budget={"usd": 100})
        run = tickgraph.run(scenario, out="run", approve="all", base_url=server.url)
        assert ("no known price" in run.pending.summary, len(server.requests)) == (True, 1)
        assert tickgraph.approve("run").status == "completed"
    assert tickgraph.verify("run").problems == []


@pytest.mark.ci
def test_a_kill_does_not_renew_the_budget():
    with ScriptedServer(each_turn(DONE)) as server:
        flags = ["--base-url", server.url, "--approve", "all"]
        cli("run", saved(desk(ticks=5, budget={"calls": 3})), "--out", "run", "--fault", "kill:request@2", *flags)
        assert cli_here("resume", "run", *flags).code == 3
    assert len(server.requests) == 2, "the attempt that the kill cut off counts, since it may have been sent"


@pytest.mark.ci
def test_a_sweeps_budget_holds_for_a_run_that_is_resumed_alone_or_deleted():
    with ScriptedServer(SCRIPT) as server:
        options = {"seeds": 1, "out": "sweep", "approve": "pause", "budget": {"calls": 4}, "base_url": server.url}
        scenario = desk(ticks=9, events=[shock(2)])
        assert tickgraph.sweep(scenario, **options).status == "waiting"
        with pytest.raises(tickgraph.RunError, match="larger --budget"):
            tickgraph.approve("sweep/base/seed-1")
        assert (tickgraph.sweep(scenario, **options).status, len(server.requests)) == ("stopped", 4)
        shutil.rmtree("sweep/base/seed-1")
        assert (tickgraph.sweep(scenario, **options).status, len(server.requests)) == ("stopped", 4)


def test_a_pause_at_the_budget_grants_a_failing_call_no_further_attempts():
    script = at_first(*[Reply(status=500)] * 4, then=SCRIPT)
    run, requests = play(
        script, desk(budget={"calls": 3}), approve=lambda _: tickgraph.Decision(approved=True, by="person")
    )
    assert (run.model.failed_turns, len(requests)) == (1, 4)


def test_a_fork_that_names_the_first_budget_again_loses_the_parents_raise():
    with ScriptedServer(SCRIPT) as server:
        tickgraph.run(desk(ticks=6, budget={"calls": 2}), out="run", base_url=server.url)
        with pytest.raises(tickgraph.InputError, match="whole number"):
            tickgraph.approve("run", edits={"limit": 4.5})
        tickgraph.approve("run", edits={"limit": 100})
        with pytest.raises(tickgraph.InputError, match="they used 4"):
            tickgraph.fork("run", at=4, fresh=True, overrides={"budget.calls": 2})


def test_a_gateways_timeout_may_have_been_billed():
    run, _ = play(at_first(Reply(status=504), then=SCRIPT))
    assert (run.model.cost_usd, run.model.unanswered) == (None, 1)


def test_a_model_made_in_python_cannot_ask_for_another_than_the_one_that_is_priced():
    with ScriptedServer(SCRIPT) as server:
        model = ChatOpenAI(model="gpt-4o-mini", base_url=server.url, api_key="none", extra_body={"model": "o1"})
        with pytest.raises(tickgraph.InputError, match=r"extra_body\.model"):
            tickgraph.run(desk(), model=model)
    assert server.requests == []


@pytest.mark.ci
def test_waiting_for_the_budgets_leave_does_not_count_against_an_agents_time():
    Path("mine.py").write_text("build = lambda tools, model: (lambda _: 'Hi') | model")
    agents = {"kind": "agent", "factory": "mine.py:build", "count": 12, "timeout": 4}
    run, requests = play(each_turn(Reply(text="Hi", delay=0.5)), desk(traders=[agents], budget={"tokens": 1_000}))
    assert (run.status, run.model.failed_turns, len(requests)) == ("completed", 0, 12)
