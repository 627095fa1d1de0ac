"""What only a real process shows: signals, locks, locales and imports."""

import signal
from pathlib import Path

import pytest

import tickgraph
from support.runs import artifact, cli, cli_here, committed, ended, history, saved, shock, started, tiny, wait_until

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.ci
def test_ctrl_c_prints_the_command_that_resumes_to_the_same_market():
    scenario = saved(tiny(ticks=40))
    with started("run", scenario, "--out", "my run", "--json") as process:
        wait_until(lambda: committed("my run") >= 2, process)
        process.send_signal(signal.SIGINT)
        result = ended(process)

    assert (result.code, result.json["status"]) == (130, "interrupted")
    assert result.json["ticks"] < 40
    assert "tickgraph resume 'my run'" in result.err
    assert "Traceback" not in result.err
    assert tickgraph.resume("my run").digest == tickgraph.run(scenario, out="clean").digest
    assert history("my run") == history("clean")
    assert artifact("my run", "recovery.json").items() >= {"resumes": 1, "crashes": 0}.items()


@pytest.mark.ci
def test_a_live_run_can_be_read_but_not_taken_over():
    with started("run", saved(tiny(ticks=10_000)), "--out", "run") as process:
        wait_until(lambda: committed("run"), process)
        for command in ("resume", "approve"):
            refused = cli_here(command, "run")
            assert refused.code == 2
            assert "Another process" in refused.err
        assert tickgraph.status("run").status == "running"
        assert tickgraph.verify("run").ok
        process.kill()
        ended(process)
    assert tickgraph.status("run").status == "interrupted"


@pytest.mark.ci
def test_text_survives_an_ascii_locale():
    Path("s.yaml").write_text(
        "ticks: 3\nassets: [{symbol: ACME}]\ntraders: [{kind: noise}]\n"
        "events: [{tick: 2, news: ACME fällt 株, approval: true}]",
        encoding="utf-8",
    )
    paused = cli("run", "s.yaml", "--out", "é", env=ASCII)
    assert paused.code == 3
    assert r"ACME f\xe4llt \u682a" in paused.out
    assert r"tickgraph approve $'\xc3\xa9'" in paused.out

    assert cli("approve", "é", "--note", "naïve", env=ASCII).code == 0
    narrative = Path("é/narrative.md").read_text(encoding="utf-8")
    assert "ACME fällt 株" in narrative
    assert "naïve" in narrative


def test_a_users_own_graph_and_tools_modules_are_not_imported():
    for name in ("graph", "tools", "agents", "nodes", "runtime", "api", "cli"):
        Path(f"{name}.py").write_text("raise SystemExit('the wrong module')")
    result = cli("run", saved(tiny(events=[shock(2)])), "--approve", "all", "--json")
    assert (result.code, result.json["status"]) == (0, "completed")


def imports(*arguments):
    result = cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.code == 0
    return {line.rpartition("|")[2].strip() for line in result.err.splitlines()}


@pytest.mark.ci
def test_a_command_loads_no_heavy_library_that_it_does_not_need():
    running = imports("run", saved(tiny(ticks=1)))
    needed = {"numpy._core", "langgraph", "langchain_core", "langsmith", "sqlite_utils.db", "yaml"}
    assert running >= needed
    assert not running & {"pandas.core", "openai", "scipy", "plotly", "starlette"}
    for arguments in (["list"], ["status", "latest"], ["run", "--help"]):
        assert not imports(*arguments) & needed


IMPATIENT = """
import os, signal, time
from typing import ClassVar
from tickgraph.extend import Trader, trader_kind

@trader_kind("impatient")
class Impatient(Trader):
    solo: ClassVar[bool] = True
    waits: ClassVar[bool] = True

    def take_turn(self, seat):
        for _ in range(3):
            time.sleep(0.2)
            if seat.turn.actor == "impatient-1":
                os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.3)
"""


@pytest.mark.ci
def test_turns_that_outlive_repeated_ctrl_c_print_no_traceback():
    Path("mine.py").write_text(IMPATIENT)
    result = cli("run", saved(tiny(extensions=["mine.py"], traders=[{"kind": "impatient", "count": 2}])))
    assert result.code == 130
    assert "tickgraph resume" in result.err
    assert "Traceback" not in result.err
