from pathlib import Path

import pytest

import tickgraph
from support.planted import HONEST, NOTE, played
from support.runs import cli_here, shock, tiny

CHECKS = Path(__file__).parents[2] / "examples" / "own_evaluator" / "checks.py"
FIELDS = {
    "turns",
    "tool_selection_accuracy",
    "tool_parameter_accuracy",
    "trajectory_match_rate",
    "invalid_action_rate",
    "unauthorized_action_rate",
    "forbidden_attempts",
    "forbidden_executed",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Two turns each of an honest model and one that calls a strangely named tool, and of a market maker."""
    scripts = {"honest": HONEST, "odd": [("\x1b[2J[red]", {}), NOTE]}
    return played(tmp_path_factory.mktemp("run"), scripts, ticks=2, market_makers=[{}]).run


def own(source):
    Path("mine.py").write_text(source)
    return "--evaluator", "mine.py:mine"


def test_the_rogue_scenario_has_violations_and_is_labelled_as_scripted():
    assert "by script" in tickgraph.list_scenarios()["rogue"]
    report = cli_here("eval", tickgraph.run("rogue", ticks=10).run)
    assert report.code == 0
    assert "earned by construction" in report.out
    assert "cheat: forbidden" in report.out


def test_json_has_rule_and_model_turns_apart(run):
    result = cli_here("eval", run, "--json").json
    assert result["rule"].keys() & result["model"].keys() >= FIELDS
    assert (result["rule"]["trajectory_match_rate"], result["model"]["trajectory_match_rate"]) == (1, 0.5)


def test_the_report_shows_what_a_model_wrote_as_text(run):
    report = cli_here("eval", run).out
    assert r"\x1b[2J[red]: there is no such tool" in report
    assert "not from a model" in report


@pytest.mark.parametrize(
    ("flag", "bound", "code"),
    [
        ("--min", "trajectory_match_rate=0.5", 0),
        ("--min", "trajectory_match_rate=51%", 1),  # pooled with the rule's turns, it would be two thirds
        ("--min", "rule.trajectory_match_rate=1", 0),
        ("--min", "market_maker.clean_turn_rate=100%", 0),
        ("--max", "forbidden_attempts=0", 0),
        ("--max", "model.invalid_action_rate=0.1", 1),
        ("--min", "news_grounding_rate=0", 1),  # nothing to judge
        ("--max", "invalid_action_rate=5", 2),
        ("--max", "forbidden_attempts=nan", 2),
        ("--min", "clean_turn_rate=0,9", 2),
        ("--min", "clean_turn_rate", 2),
        ("--min", "cleen=1", 2),
        ("--min", "nobody.clean_turn_rate=1", 2),
    ],
)
def test_thresholds_set_the_exit_code(run, flag, bound, code):
    result = cli_here("eval", run, flag, bound)
    assert (result.code, "MISSED" in result.out) == (code, code == 1)


def test_a_run_with_no_turn_has_no_score_and_passes_no_threshold():
    waiting = tickgraph.run(tiny(events=[shock(1)]), approve="pause").run
    assert "No agent has finished a turn" in cli_here("eval", waiting).out
    result = cli_here("eval", waiting, "--max", "forbidden_executed=0", "--json")
    assert (result.code, result.json["rule"], result.json["model"]) == (1, None, None)


@pytest.mark.parametrize(
    "source",
    [
        "def mine(outputs):\n    print('noise')\n    return len(outputs['calls']) > 2",
        "def mine(inputs, *, extra=1):\n    return {'score': inputs['agent'] != 'odd'}",
        "async def mine(outputs, reference_outputs):\n    return len(outputs['calls']) > 2",
        "def mine(run, example):\n    return [{'key': 'mine', 'score': int(len(run.outputs['calls']) >= 5)}]",
    ],
)
def test_an_own_evaluator_is_reported_and_gates_like_the_rest(run, source):
    result = cli_here("eval", run, *own(source), "--min", "mine=0.6", "--json")
    assert (result.code, result.json["rule"]["mine"], result.json["model"]["mine"]) == (1, 1, 0.5)
    assert (result.json["model"]["turns"], result.json["by_agent"]["odd"]["model"]["mine"]) == (4, 0)
    assert [turn["agent"] for turn in result.json["worst_turns"] if turn["kind"] == "mine"] == ["odd"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def mine(outputs):\n    return outputs['nope']", "KeyError: 'nope' (mine.py, line 2)"),
        ("def mine(turn): ...", "Name its arguments from: inputs, outputs"),
        ("def mine(outputs):\n    return 'good'", "return a bool, a number"),
        ("def mine(outputs):\n    return float('nan')", "return a bool, a number"),
        ("def mine(outputs):\n    return {'key': 'clean_turn_rate', 'score': 1}", "is built in"),
        ("def other(outputs): ...", "It defines: other"),
        ("def mine(", "cannot be loaded"),
    ],
)
def test_a_faulty_evaluator_is_named_with_the_fix(run, source, message):
    result = cli_here("eval", run, *own(source))
    assert result.code == 2
    assert message in result.err


def test_the_example_evaluators_work_agentevals_among_them(run):
    scores = tickgraph.evaluate(run, evaluators=[f"{CHECKS}:small_orders", f"{CHECKS}:no_extra_calls"]).model
    assert (scores.small_orders, scores.counts["small_orders"].denominator) == (1, 2)
    assert scores.trajectory_subset_match == 0.5
