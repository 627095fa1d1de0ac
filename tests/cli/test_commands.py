from pathlib import Path

import pytest

from support.runs import ARTIFACTS, artifact, cli_here, column, saved, shock, tiny

MODEL_FIELDS = {"calls": 0, "input_tokens": 0, "output_tokens": 0, "cost_usd": 0, "failed_turns": 0}


def test_run_resume_and_status_report_the_same_finished_run():
    ran = cli_here("run", saved(tiny()), "--out", "run", "--json")

    assert ran.code == 0
    assert {path.name for path in Path("run").glob("[!.]*")} == {"run.db", *ARTIFACTS}
    expected = {
        "run": str(Path("run").absolute()),
        "status": "completed",
        "ticks": 6,
        "decisions": 6 * (3 + 6 + 1),
        "orders": len(column("run", "select order_id from orders")),
        "trades": len(column("run", "select tick from trades")),
        "digest": column("run", "select digest from ticks")[-1],
        "pending": None,
    }
    assert ran.json.items() >= expected.items()
    assert ran.json["model"].items() >= MODEL_FIELDS.items()
    assert "tick 6/6" in ran.err
    for command in ("resume", "status"):
        again = cli_here(command, "run", "--json")
        assert (again.code, again.json) == (0, ran.json)


def test_flags_replace_the_scenarios_own_values():
    flags = ["--seed", 11, "--ticks", 2, "--set", "traders.1.count=2", "--json"]
    run = cli_here("run", saved(tiny()), *flags).json
    assert (run["seed"], run["ticks"], run["decisions"]) == (11, 2, 2 * (3 + 2 + 1))


def test_a_run_is_found_by_folder_by_name_and_as_the_latest():
    older, newer = (cli_here("run", saved(tiny(ticks=1), name), "--json").json["run"] for name in ("z.yaml", "a.yaml"))

    for reference, folder in ((older, older), (Path(older).name, older), (f"{older}/run.db", older), ("latest", newer)):
        assert cli_here("status", reference, "--json").json["run"] == folder
    assert [run["run"] for run in cli_here("list", "--json").json["runs"]] == [older, newer]
    assert Path(older).name in cli_here("list").out
    assert [run["run"] for run in cli_here("list", older, "--json").json["runs"]] == [older]


def test_a_sweeps_folder_is_listed_by_arm_and_is_not_taken_for_a_run():
    for arm in ("calm", "wild"):
        cli_here("run", saved(tiny(ticks=1)), "--out", f"runs/many/{arm}/seed-1")
    Path("runs/many/plan.json").write_text("{}")

    assert [line.split()[0] for line in cli_here("list", "runs/many").out.splitlines()[1:]] == [
        "calm/seed-1",
        "wild/seed-1",
    ]
    refused = cli_here("resume", "many")
    assert refused.code == 2
    assert "repeat the command that began it. To pick one: tickgraph list runs/many" in refused.err


def test_the_viewer_takes_a_run_by_name_as_other_commands_do(monkeypatch):
    served = []
    monkeypatch.setattr("tickgraph.viewer.server.serve", lambda landing, *_: served.extend(landing.folders))
    cli_here("run", saved(tiny(ticks=1)), "--out", "runs/one")
    assert [cli_here("view", name).code for name in ("one", "latest", "two")] == [0, 0, 2]
    assert served == [Path("runs/one")] * 2


def test_a_bundled_scenario_can_be_copied_and_runs_the_same():
    assert "demo" in [scenario["name"] for scenario in cli_here("scenarios", "--json").json["scenarios"]]
    Path("mine.yaml").write_text(cli_here("scenarios", "demo").out, encoding="utf-8")
    mine, default = (cli_here("run", *source, "--ticks", 3, "--json").json for source in (["mine.yaml"], []))
    assert mine["digest"] == default["digest"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["run", "scenario.yaml", "--set", "tiks=3"], "ticks"),
        (["run", "scenario.yaml", "--ticks", 0], "ticks"),
        (["run", "scenario.yaml", "--set", "faults=[{kind: kill, at: exchnge}]"], "exchange"),
        (["run", "broken.yaml", "--out", "run"], "broken.yaml"),
        (["run", "dmeo"], "demo"),
        (["run", "scenario.yaml", "--base-url", "localhost"], "--base-url: expected an address"),
        (["run", "scenario.yaml", "--out", "scenario.yaml/run"], "Cannot make the folder"),
        (["resume", "nowhere"], "tickgraph list"),
        (["status", "latest"], "tickgraph run"),
        (["verify", "."], "no run"),
        (["list", "nowhere"], "no folder"),
        (["scenarios", "dmeo"], "demo"),
    ],
)
def test_bad_input_is_exit_2_with_advice_and_leaves_nothing_behind(arguments, complaint):
    saved(tiny())
    Path("broken.yaml").write_text("assets: [{symbol: ACME\ntraders:")
    result = cli_here(*arguments, "--json")
    assert result.code == 2
    assert complaint in result.err
    assert complaint in result.json["error"]
    assert {path.name for path in Path().iterdir()} == {"scenario.yaml", "broken.yaml"}


def test_an_existing_run_is_never_overwritten():
    cli_here("run", saved(tiny()), "--out", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    result = cli_here("run", "scenario.yaml", "--out", "run", "--seed", 8)
    assert result.code == 2
    assert "already holds a run" in result.err
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_a_users_own_files_are_never_overwritten():
    Path("data").mkdir()
    Path("data/prices.csv").write_text("mine")
    assert cli_here("run", saved(tiny()), "--out", "data").code == 2
    assert Path("data/prices.csv").read_text() == "mine"


def test_control_characters_and_markup_in_a_headline_are_shown_not_obeyed():
    news = "ACME \x1b[2J\x07\x9b falls [bold]\u202e"
    paused = cli_here("run", saved(tiny(events=[shock(2, news=news)])), "--out", "run")
    asked = cli_here("resume", "run", "--approve", "ask", typing="a\n\n")

    assert (paused.code, asked.code) == (3, 0)
    assert r"ACME \x1b[2J\x07\x9b falls [bold]\u202e" in paused.out
    shown = paused.out + asked.out + asked.err + Path("run/narrative.md").read_text(encoding="utf-8")
    assert not set(shown) & set("\x1b\x07\x9b\u202e")
    assert [event["text"] for event in artifact("run", "events.jsonl") if event["kind"] == "news"] == [news]


def test_a_mistake_in_the_flags_gives_one_json_object_too():
    result = cli_here("run", "--ticks", "many", "--json")
    assert result.code == 2
    assert "--ticks" in result.json["error"]
