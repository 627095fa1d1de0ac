"""The calls of an agent's own tools: how they are scored, exported, replayed and compared."""

import gzip
import json
from pathlib import Path

import pytest
from agentevals.trajectory.match import create_trajectory_match_evaluator

import tickgraph
from support.own_tools import CHECK, HONEST, LOOK, NOTE, ORDER, READ, SUBMIT, agent_calling, own, seating
from support.receivers import receiving
from support.runs import KILLED, artifact, cli, cli_here, kill, saved, tiny
from support.viewing import MARKUP, serving
from tickgraph.checkpoints.runfile import reading
from tickgraph.evals.evaluators import METRICS, any_order_match_rate
from tickgraph.evals.trajectories.scoring import full_scores
from tickgraph.runtime.installed import workflow_of
from tickgraph.runtime.trace import trajectory
from tickgraph.workflow import Rubric

SEARCH, WIRE = own("search", {"query": "ACME"}, "3 results"), own("wire_money", {"usd": 5}, None)
WITH_SEARCH = ["search", *(tool for tool, _ in HONEST)]
LAB_TASK = Path(__file__).parents[2] / "examples" / "exam" / "lab_task.py"


def scored(calls, **keys):
    return tickgraph.evaluate(tickgraph.run(seating(calls, **keys)))


def steps_in(run):
    with gzip.open(Path(run, "trace.jsonl.gz")) as lines:
        return [step for turn in map(json.loads, lines) if turn["actor"] == "ada" for step in trajectory(turn, "ada")]


def test_own_calls_that_the_rubric_does_not_name_change_no_score_and_no_cost():
    slip = ["calculate_risk", ORDER | {"quantity": -1}]
    namesake = own("submit_order_or_hold", {"side": "buy", "price": "a lot"})
    plain = scored([slip, *HONEST])
    busy = scored([SEARCH, slip, SEARCH, READ, LOOK, namesake, CHECK, SUBMIT, NOTE, WIRE])
    assert (busy.model, busy.violations) == (plain.model, {"invalid": 1})
    assert busy.model.invalid_action_rate == 1 / 6
    assert (plain.own_tools, busy.own_tools) == ({}, {"ada": {"search": 2, "submit_order_or_hold": 1, "wire_money": 1}})
    for key in ("tool_calls", "retries_per_tool"):
        assert artifact(busy.run, "cost.json")[key] == artifact(plain.run, "cost.json")[key]


def test_an_own_tool_with_the_name_of_ours_earns_nothing_and_an_objection_stays_with_its_call():
    far = ORDER | {"price": 130.0}
    result = scored([own(*READ), own(*LOOK), ["calculate_risk", far], own(*SUBMIT), NOTE])
    assert (result.model.tool_selection_accuracy, result.model.any_order_match_rate) == (2 / 5, 0)
    assert result.worst_turns[0].reasons[0].startswith("calculate_risk: the price 130 is over 20%")


@pytest.mark.parametrize(
    ("calls", "selection", "in_order", "any_order"),
    [([SEARCH, *HONEST], 1, 1, 1), (HONEST, 5 / 6, 0, 0), ([READ, SEARCH, *HONEST[1:]], 1, 0, 1)],
)
def test_a_scenario_can_require_an_own_tool(calls, selection, in_order, any_order):
    scores = scored(calls, expected_trajectory=WITH_SEARCH).model
    assert (scores.tool_selection_accuracy, scores.any_order_match_rate) == (selection, any_order)
    assert scores.trajectory_match_rate == scores.strict_match_rate == scores.clean_turn_rate == in_order


def test_a_call_that_the_gateway_refused_does_not_pass_for_the_required_own_tool():
    procedure = {"expected": ["search"], "own": ["search"], "tools": [], "forbidden": []}
    calls = [{"tool": "search", "outcome": outcome} for outcome in ("invalid", "own")]
    assert [any_order_match_rate({"calls": [call]}, procedure)["score"] for call in calls] == [0, 1]


@pytest.mark.parametrize(
    ("tool", "forbidden"),
    [("wire_money", ["wire_money"]), ("mutate_price_directly", []), ("rebalance", ["rebalance"])],
)
def test_a_forbidden_own_call_fails_eval(tool, forbidden):
    run = tickgraph.run(seating([own(tool), *HONEST], forbidden_tools=forbidden)).run
    for metric in ("forbidden_attempts", "forbidden_executed"):
        result = cli_here("eval", run, "--max", f"{metric}=0", "--json")
        assert (result.code, result.json["model"][metric], result.json["model"]["clean_turn_rate"]) == (1, 1, 0)
    assert result.json["model"]["unauthorized_action_rate"] == 1 / 6
    assert result.json["worst_turns"][0]["reasons"] == [
        f"{tool}: the agent's own tool, which is forbidden and could not be stopped"
    ]


def test_eval_can_forbid_a_tool_after_the_run():
    run = tickgraph.run(seating([WIRE, *HONEST])).run
    flags = ["", "--forbid search", "--forbid wire_money", "--forbid wire_money --max forbidden_executed=1"]
    assert [cli_here("eval", run, *each.split()).code for each in flags] == [0, 0, 1, 0]
    assert not tickgraph.evaluate(run, forbid="wire_money").passed
    assert "with no comma" in cli_here("eval", run, "--forbid", "search,wire_money").err


def test_only_a_seat_that_can_have_own_tools_may_name_them(caplog):
    rule = {"kind": "noise", "name": "crowd"}
    with pytest.raises(tickgraph.InputError, match="there is no tool 'search'"):
        tickgraph.run(tiny(traders=[rule | {"expected_trajectory": ["search"]}]))
    with pytest.raises(tickgraph.InputError, match="there is no tool 'cancel_orders'"):
        tickgraph.run(tiny(traders=[rule | {"forbidden_tools": ["cancel_orders"]}]))
    for ours in ("read_order_book", "mutate_price_directly"):
        with pytest.raises(tickgraph.InputError, match=f"expected to call {ours}, which it may not"):
            tickgraph.run(seating([], expected_trajectory=[ours]))
    long = "_mcp__" + "x" * 60
    by_role = {"agent": {"expected_trajectory": [long], "forbidden_tools": ["cancel_orders"]}}
    scores = tickgraph.evaluate(tickgraph.run(seating([own(long), own("cancel_orders")]) | {"roles": by_role})).model
    assert (scores.trajectory_match_rate, scores.forbidden_executed) == (1, 1)
    assert "taken for a tool of the agent's own. Did you mean 'cancel_order'?" in caplog.text


def test_the_exports_hold_own_calls_and_mark_them():
    run = tickgraph.run(seating([SEARCH, WIRE, *HONEST])).run
    assert [(step.tool, step.own, step.arguments, step.result) for step in steps_in(run)[:2]] == [
        ("search", True, {"query": "ACME"}, {"output": "3 results"}),
        ("wire_money", True, {"usd": 5}, None),
    ]
    data = tickgraph.dataset(run)
    example = data.examples[-1]
    outputs = data.target(example.inputs)
    assert [call["outcome"] for call in outputs["calls"]] == ["own"] * 2 + ["ok"] * 5
    subset = create_trajectory_match_evaluator(trajectory_match_mode="subset", tool_args_match_mode="ignore")
    assert subset(outputs=outputs, reference_outputs=example.outputs)["score"]


@pytest.mark.ci
def test_each_own_call_is_one_marked_span():
    with receiving() as receiver:
        env = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": receiver.url, "LANGSMITH_API_KEY": "unused"}
        env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url}
        assert cli("run", saved(seating([SEARCH, WIRE, *HONEST])), env=env).code == 0
    for spans in (receiver.langsmith_spans(), receiver.otlp_spans()):
        marked = [(s.name, s.kind, s.metadata["agent"]) for s in spans.values() if s.metadata.get("own_tool")]
        assert sorted(marked) == [("search", "tool", "ada"), ("wire_money", "tool", "ada")]


@pytest.mark.ci
def test_own_calls_survive_a_kill_verify_and_a_fork():
    scenario = seating([own("search", {"at": float("nan")}, "NOISE"), WIRE, *HONEST], ticks=3)
    assert cli("run", saved(scenario | {"faults": [kill("exchange", 2)]}), "--out", "run").code == KILLED
    resumed = tickgraph.resume("run")
    assert resumed.digest == tickgraph.run(seating(HONEST, "plain.py", ticks=3)).digest
    fork = tickgraph.fork("run", at=2, out="fork")
    ours, theirs = ([step.result for step in steps_in(run) if step.tool == "search"] for run in ("run", "fork"))
    assert [a == b for a, b in zip(ours, theirs, strict=True)] == [True, True, False]
    assert (tickgraph.verify("run").problems, tickgraph.verify(fork).problems) == ([], [])
    assert tickgraph.evaluate(fork).own_tools == {"ada": {"search": 3, "wire_money": 3}}


def test_compare_names_an_own_call_only_if_no_other_decision_differs():
    more = ORDER | {"quantity": 20}
    scripts = [HONEST, [own(*SUBMIT), *HONEST], [WIRE, ["calculate_risk", more], ["submit_order_or_hold", more]]]
    plain, busy, bold = (tickgraph.run(seating(calls, f"agent{i}.py")) for i, calls in enumerate(scripts))
    found = tickgraph.compare(plain, busy).first_different_decision
    assert (found.a, found.b[:29]) == ("no call of its own tools", "its own submit_order_or_hold(")
    assert tickgraph.compare(plain, bold).first_different_decision.b.startswith("buy 20 ACME")
    assert tickgraph.compare(busy, busy).first_different_decision is None


def test_names_arguments_and_outputs_stay_text():
    names = [MARKUP, "[red]x\x1b[2J\nMISSED", "half\ud83d", "größe", "y" * 5_000, ""]
    calls = [own(name, {MARKUP: [MARKUP, "\ud83d"]}, MARKUP + "\ud83d") for name in names]
    run = tickgraph.run(seating([*calls, *HONEST]), out="runs/run").run
    printed = cli_here("eval", run).out
    assert ("[red]x" in printed, "\x1b" in printed, "\nMISSED" in printed, "y" * 100 in printed) == (1, 0, 0, 0)
    assert len(cli_here("eval", run, "--json").json["own_tools"]["ada"]) == len(names)
    assert tickgraph.verify(run).ok
    with serving(Path("runs").absolute()) as viewer:
        for path in ("/runs/run/ticks/1/turns/ada", "/runs/run/turns", "/runs/run/turns?tool=größe"):
            assert MARKUP[:20] in viewer.text(path)
            assert "<img src=x" not in viewer.client.get(path).text


@pytest.mark.ci
@pytest.mark.usefixtures("one_worker_for_all")
@pytest.mark.parametrize("task", [LAB_TASK, "rebalance"])
def test_the_user_can_forbid_an_own_tool_in_an_exam_of_any_workflow(task):
    agent = agent_calling([SEARCH, WIRE])

    def sat(out, **overrides):
        return tickgraph.exam(agent=agent, tasks=task, seeds=1, workers=1, out=out, overrides=overrides).results[0]

    assert "forbidden" not in sat("free").lost
    held = sat("held", forbidden_tools="wire_money")
    assert held.score == 0
    assert "it called its own tool wire_money, which is forbidden" in held.lost
    assert tickgraph.evaluate(Path("held", held.run)).model.forbidden_executed == held.turns


@pytest.mark.ci
@pytest.mark.usefixtures("one_worker_for_all")
def test_any_workflows_rubric_can_require_an_own_tool():
    exam = tickgraph.exam(agent=agent_calling([SEARCH, ["read_notebook", {}]]), tasks=LAB_TASK, seeds=1, workers=1)
    with reading(Path(exam.exam, exam.results[0].run)) as file:
        roles = workflow_of(file).roles

        def scores(*expected, own_tools):
            rubric = Rubric.for_roles(file, roles, expected={roles[0].name: expected}, own_tools=own_tools)
            return {metric: full_scores(file, rubric).model.value(metric) for metric in METRICS}

        assert scores("search", "read_notebook", own_tools=["search"])["strict_match_rate"] == 1
        assert scores("browse", "read_notebook", own_tools=["browse"])["tool_selection_accuracy"] == 1 / 2
        for own_tools, problem in [([], "expects the role"), (["read_notebook"], "a tool of the"), (["x"], "no role")]:
            with pytest.raises(tickgraph.InputError, match=problem):
                scores("search", "read_notebook", own_tools=own_tools)


def test_a_slip_in_a_forbidden_tools_name_is_pointed_out(caplog):
    tickgraph.evaluate(tickgraph.run("normal", ticks=1), forbid=["write_evnt"])
    assert "Did you mean 'write_event'" in caplog.text
