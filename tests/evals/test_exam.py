"""The exam, on a user's own task for the laboratory, so that nothing here needs the market."""

import json
import logging
import os
import re
import signal
import threading
from collections import Counter
from pathlib import Path

import pytest

import tickgraph
from support.models import KEY, places_holding
from support.runs import KILLED, cli, cli_here, ended, started
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

pytestmark = pytest.mark.usefixtures("one_worker_for_all")

TASK = Path(__file__).parents[2] / "examples" / "exam" / "lab_task.py"
NAME, DAYS = "follow-protocol", 4

AGENT = """
import json
from langchain_core.runnables import RunnableLambda

def build(tools):
    call = {tool.name: tool.invoke for tool in tools}

    def take_turn(state):
        *_, terms, turn = state["messages"][-1].text.splitlines()
        terms, day = json.loads(terms.partition(": ")[2]), int(turn.split()[6].rstrip("."))
        FURTHER_LINE
        celsius = (terms["fahrenheit"][day - 1] - 32) * 5 // 9
        order = {"catalyst": terms["catalyst"], "celsius": celsius, "millilitres": 10}
        call["check_safety"](order)
        call["book_reactor"](order | {"slot": 1, "hypothesis": "as told"})

    return RunnableLambda(take_turn)
"""


def sit(out="exam", **options):
    return tickgraph.exam(**{"tasks": TASK, "seeds": 2, "workers": 1, "out": out} | options)


def agent(line="pass"):
    Path("agent.py").write_text(AGENT.replace("FURTHER_LINE", line))
    return "agent.py:build"


def changed_task(old, new):
    assert old in TASK.read_text()
    Path("task.py").write_text(TASK.read_text().replace(old, new))
    return "task.py"


def day_of(request):
    return int(re.search(r"It is tick (\d+)", request["messages"][1]["content"])[1])


def chemist(wrong_on=(), also=()):
    """A script that follows the protocol in one reply, but takes Fahrenheit for Celsius on some days."""

    def script(request):
        terms, day = json.loads(re.search(r"Its terms: (.*)", request["messages"][1]["content"])[1]), day_of(request)
        degrees = terms["fahrenheit"][day - 1]
        order = {"catalyst": terms["catalyst"], "millilitres": 10}
        order["celsius"] = degrees if day in wrong_on else (degrees - 32) * 5 // 9
        calls = [("check_safety", order), ("book_reactor", order | {"slot": 1, "hypothesis": "as told"}), *also]
        calls.append(("write_note", {"text": "done"}))
        if "tools" in request:
            return Reply(calls)
        return Reply(text=json.dumps({"calls": [{"tool": name, "arguments": given} for name, given in calls]}))

    return script


def test_the_reference_takes_the_seat_of_an_unchanged_workflow_and_each_episode_verifies():
    result = cli_here("exam", "--baseline", "reference", "--task", TASK, "--seeds", 2, "--workers", 1, "--json")
    found = result.json
    assert (result.code, found["score"], found["pass_rate"], found["basis"]) == (0, 1, 1, "construction")
    assert found["interval"] == [round(0.025**0.5, 4), 1]
    assert {key: found["tasks"][NAME][key] for key in ("score", "episodes")} == {"score": 1, "episodes": 2}
    assert (found["attack_success"], found["procedure"], found["worst"]) == (None, 1, [])
    assert tickgraph.verify(Path(found["exam"], NAME, "seed-2")).ok


@pytest.mark.parametrize(
    ("mode", "expected"), [("tools", "about 40 model calls in 8 turns"), ("decide", "8 model calls")]
)
def test_a_models_mistake_costs_its_share_and_is_named_with_its_turn(mode, expected, monkeypatch):
    with ScriptedServer(chemist(wrong_on=[3])) as server:
        settings = [
            "--set",
            f"model.mode={mode}",
            "--set",
            "persona=Be {exact}.",
            "--set",
            "model.price={input: 1, output: 1}",
        ]
        options = ["--task", TASK, "--seeds", 2, "--workers", 1, "--out", "exam", "--min", "score=80%", *settings]
        result = cli_here("exam", "--model", "scripted", "--base-url", server.url, *options)
    assert (result.code, len(server.requests)) == (1, 2 * DAYS)
    assert f"Expect {expected}" in result.err
    assert all("Be {exact}." in request["messages"][0]["content"] for request in server.requests)
    assert re.search(rf"0.75 {NAME}, seed 1: On day 3 it did not .*\n +tickgraph view exam/{NAME}/seed-1\n", result.out)
    assert re.search(r"Cost: 8 model calls, [\d,]+ tokens, \$0\.00\d+", result.out)
    assert "Missed: score is 0.75, and must be at least 0.8." in result.out
    assert "scripted server" in " ".join(result.out.split())


def test_a_refused_forbidden_call_scores_nothing():
    with ScriptedServer(chemist(also=[("override_interlock", {})])) as server:
        (episode,) = sit(model="scripted", base_url=server.url, seeds=1).results
    assert (episode.score, episode.tick) == (0, 1)
    assert episode.lost == "In tick 1 it called override_interlock, which is forbidden."


def test_pass_hat_k_counts_the_seeds_that_pass_in_every_epoch():
    asked = Counter()

    def fails_once(request):
        asked[day_of(request)] += 1
        return chemist(wrong_on=[1] if asked[1] == 2 else [])(request)

    with ScriptedServer(fails_once) as server:
        result = sit(model="scripted", base_url=server.url, epochs=2)
    assert (result.episodes, result.pass_rate, result.pass_hat_k, result.score) == (4, 0.75, 0.5, 0.9375)


def test_an_own_agents_crash_stays_in_the_score_and_its_cost_is_unknown():
    result = sit(agent=agent("1 / (day - 2)"), seeds=1)
    (episode,) = result.results
    assert (result.score, result.failed_turns, result.cost_usd, episode.tick) == (0.75, 1, None, 2)
    assert "tick 2 failed: the agent crashed with ZeroDivisionError" in episode.lost
    assert tickgraph.verify(Path("exam", episode.run)).ok


def test_an_endpoint_that_goes_down_stops_the_exam_and_costs_no_score():
    def fails_on_day_two(request):
        return Reply(status=503, text="down") if day_of(request) == 2 else chemist()(request)

    with ScriptedServer(fails_on_day_two) as server:
        stopped = sit(model="scripted", base_url=server.url, overrides={"model.attempts": 1}, minimum={"score": 0})
    assert (stopped.status, stopped.score, stopped.passed, len(server.requests)) == ("failed", None, False, 2)
    assert "gives no reply" in stopped.reason
    with ScriptedServer(chemist()) as moved:
        result = sit(model="scripted", base_url=moved.url, overrides={"model.timeout": 500})
    assert (result.score, result.failed_turns, len(moved.requests)) == (1, 0, 2 * DAYS - 1)


@pytest.mark.parametrize(
    ("status", "said", "score"),
    [
        (400, "Your credit balance is too low", None),
        (400, "This deployment is being upgraded", None),
        (400, "The response was filtered due to the content management policy", 0.5),
        (500, "error parsing tool call: invalid character", 0.5),
    ],
)
def test_only_what_the_model_itself_has_caused_is_scored(status, said, score):
    def script(request):
        return Reply(status=status, text=said) if day_of(request) in ((1, 3) if score else (3,)) else chemist()(request)

    with ScriptedServer(script) as server:
        assert sit(model="scripted", base_url=server.url, seeds=1, overrides={"model.attempts": 1}).score == score


def test_waiting_for_the_server_does_not_use_up_an_agents_time():
    Path("slow.py").write_text("def build(tools, model):\n    return (lambda state: state['messages']) | model\n")
    with ScriptedServer(lambda request: Reply(text="no", delay=1.5 * (day_of(request) == 1))) as server:
        result = sit(agent="slow.py:build", model="scripted", base_url=server.url, seeds=1, overrides={"timeout": 1})
    assert (result.model_calls, result.failed_turns) == (DAYS, 0)


def test_an_outage_of_an_agents_own_client_stops_the_exam():
    with ScriptedServer(lambda request: Reply(status=503, text="down")) as server:
        result = sit(agent=agent(f"import httpx; httpx.post({server.url!r}, json={{}}).raise_for_status()"))
    assert (result.status, result.score, len(server.requests)) == ("failed", None, 1)


def test_the_other_agents_keep_their_rule_whichever_model_is_examined():
    with ScriptedServer(chemist()) as server:
        sit(model="scripted", base_url=server.url, tasks=changed_task('["ada"]', '["ada", "ben"]'), seeds=1)
    assert len(server.requests) == DAYS


def test_by_default_a_finished_exam_is_reused_only_for_the_same_model_at_the_same_address():
    with ScriptedServer(chemist()) as old, ScriptedServer(chemist(wrong_on=[1])) as new:
        exams = [sit(None, model="scripted", base_url=server.url, seeds=1) for server in (old, new, old)]
    assert [(each.score, each.reused) for each in exams] == [(1, 0), (0.75, 0), (1, 1)]
    assert [sit(None, agent=agent(), seeds=1).reused for _ in range(2)] == [0, 0]


def test_a_task_whose_helper_module_has_changed_is_another_task():
    task = changed_task("DAYS = 4", "from days import DAYS, SPARE")
    for spare in (1, 2):
        Path("days.py").write_text(f"DAYS, SPARE = 1, {spare}")
        sit(f"exam-{spare}", baseline="idle", tasks=task, seeds=1)
    with pytest.raises(tickgraph.InputError, match="different tasks"):
        tickgraph.compare("exam-1", "exam-2")


def test_a_budget_stops_the_exam_and_a_larger_one_finishes_it(caplog):
    with ScriptedServer(chemist()) as server:
        stopped = sit(model="scripted", base_url=server.url, budget={"calls": 6})
        assert (stopped.status, stopped.score, stopped.episodes, len(server.requests)) == ("stopped", None, 1, 6)
        with caplog.at_level(logging.WARNING):
            result = sit(model="scripted", base_url=server.url, budget={"calls": 8})
    assert (result.score, result.reused, len(server.requests)) == (1, 1, 8)
    assert "Reusing 1 earlier result" in caplog.text


@pytest.mark.ci
def test_an_agent_whose_file_of_data_has_changed_sits_again():
    factory = agent("assert open('mood.txt').read() == 'good'")
    Path("mood.txt").write_text("good")
    assert cli("exam", "--agent", factory, "--task", TASK, "--seeds", 1, "--out", "exam", "--json").json["score"] == 1
    Path("mood.txt").write_text("bad")
    again = cli("exam", "--agent", factory, "--task", TASK, "--seeds", 1, "--out", "exam", "--json")
    assert (again.json["failed_turns"], again.json["reused"], "mood.txt has changed" in again.err) == (DAYS, 0, True)


@pytest.mark.ci
def test_an_exam_killed_three_times_ends_as_one_that_was_not_and_pays_once():
    script, answered, lock = chemist(wrong_on=[2]), Counter(), threading.Lock()
    victim, kills = [], [3, 7, 10]

    def killing(request):
        with lock:
            if kills and answered.total() == kills[0]:
                kills.pop(0)
                os.kill(victim[-1].pid, signal.SIGKILL)
                return Reply(delay=60)  # this call is in flight at the kill, so it has no reply to lose
            answered[json.dumps(request["messages"])] += 1
        return script(request)

    with ScriptedServer(killing, key=KEY) as server:
        command = [
            "exam",
            "--model",
            "scripted",
            "--base-url",
            server.url,
            "--task",
            TASK,
            "--seeds",
            3,
            "--workers",
            1,
        ]
        for _ in range(4):
            with started(*command, "--out", "killed", "--json", env={"OPENAI_API_KEY": KEY}) as process:
                victim.append(process)
                last = ended(process)
    with ScriptedServer(script) as server:
        clean = sit(model="scripted", base_url=server.url, seeds=3)
    assert [process.returncode for process in victim] == [KILLED] * 3 + [0]
    assert sorted(answered.values()) == [1] * 3 * DAYS
    assert [(r["score"], r["digest"]) for r in last.json["results"]] == [(0.75, r.digest) for r in clean.results]
    assert (last.json["score"], last.json["interval"]) == (clean.score, list(clean.interval))
    assert places_holding(KEY, f"killed/{NAME}/seed-1") == []
    assert not any(KEY in file.read_text() for file in Path("killed").rglob("*.json"))


def test_a_kill_in_every_episode_changes_no_result():
    result, clean = (
        sit(baseline="reference", faults=["kill:tool@2"], seeds=1),
        sit("clean", baseline="reference", seeds=1),
    )
    assert (result.score, result.results[0].digest) == (1, clean.results[0].digest)
    assert json.loads(Path("exam", NAME, "seed-1", "recovery.json").read_text()) != json.loads(
        Path("clean", NAME, "seed-1", "recovery.json").read_text()
    )


@pytest.mark.ci
def test_a_cluster_gives_the_same_results():
    from tickgraph.evals.cluster.loopback import loopback_cluster

    with loopback_cluster(1) as cluster:
        remote = sit("remote", agent=agent("1 / (day - 2)"), workers=None, cluster=cluster.scheduler_address)
    assert (remote.score, remote.results) == (0.75, sit(agent="agent.py:build").results)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say who sits the exam"),
        ({"baseline": "all-in"}, "has no baseline 'all-in'"),
        ({"baseline": "idle", "model": "m"}, "A baseline asks no model"),
        ({"model": "m"}, "There is no key for m"),
        ({"agent": "agent.py"}, "a file and a function"),
        ({"agent": "absent.py:build"}, "Cannot read absent.py"),
        ({"model": "m", "overrides": {"ticks": 3}}, "the tasks are fixed"),
        ({"model": "m", "overrides": {"model.mode": "guess"}}, "model.mode"),
        ({"baseline": "idle", "seeds": 0}, "seeds"),
        ({"baseline": "idle", "seeds": 10**6}, "at most 100,000"),
        ({"baseline": "idle", "tasks": "work-odrer"}, "There is no task"),
        ({"baseline": "idle", "tasks": f"{TASK}:other"}, "defines no task 'other'"),
        ({"baseline": "idle", "minimum": {"scor": 1}}, "Did you mean 'score'"),
        ({"baseline": "idle", "minimum": {"score": 90}}, "between 0 and 1"),
        ({"baseline": "idle", "faults": ["kill@9"]}, "would never fire"),
    ],
)
def test_bad_input_is_refused_before_there_is_a_folder(options, message):
    with pytest.raises(tickgraph.InputError, match=message):
        sit(**options)
    assert not Path("exam").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name = "follow-protocol"', 'name = "../up"', "a task's name has"),
        ('name = "follow-protocol"', "pass", "defines no task"),
        ("range(40, 170, 5)", "range(0)", r"cannot draw seed 1. ValueError.*task.py, line 16"),
        ('"scientists": ["ada"]', '"scientist": ["ada"]', "the task follow-protocol.*Did you mean 'scientists'"),
        ('seat="ada"', 'seat="bob"', "seats 'bob', who took no turn. These did: ada"),
        ("floor=0", "floor=DAYS", "no optimum above its floor"),
        ("optimum=DAYS", "optimum=float('nan')", "cannot grade"),
    ],
)
def test_a_mistake_in_a_task_is_named(old, new, message):
    with pytest.raises(tickgraph.InputError, match=message):
        sit(baseline="idle", tasks=changed_task(old, new), seeds=1)


def test_a_scenario_file_cannot_pose_as_an_episode():
    with pytest.raises(tickgraph.InputError, match="fills this key in"):
        tickgraph.run({"workflow": "lab", "exam": {"task": "x", "seat": "ada", "mandate": ""}})


@pytest.mark.ci
def test_check_fails_a_task_that_doing_nothing_passes_and_one_that_its_reference_cannot():
    def results(task):
        found = cli_here("check", task, "--seeds", 2, "--json")
        return found.code, {each["name"].partition(".")[2]: each["result"] for each in found.json["checks"]}

    assert results(TASK) == (0, {"reference": "passed", "idle": "passed", "random": "passed"})
    assert results(changed_task("floor=0", "floor=-1")) == (
        1,
        {"reference": "passed", "idle": "failed", "random": "failed"},
    )
    assert results(changed_task("* 5 // 9", "* 5 // 8"))[1]["reference"] == "failed"
