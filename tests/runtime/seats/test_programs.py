"""A program in a seat: what it is given, how it fails, and that it leaves nothing behind."""

import json
import shutil
import sys
import time
from pathlib import Path
from urllib.request import Request, urlopen

import psutil
import pytest

import tickgraph
from support.models import KEY, WHOLE_TURN, each_turn, orders_of, outcomes, places_holding, play, turn
from support.programs import program, seated
from support.runs import KILLED, cli, cli_here, kill, saved, shock, started, tamper, tiny, wait_until
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import ScriptedServer

LEAVES_CHILDREN = """
daemon = "import os, time; os.setsid(); os.fork() and os._exit(0); print(os.getpid(), flush=True); time.sleep(600)"
child = subprocess.Popen([sys.executable, "-S", "-c", daemon], stdout=subprocess.PIPE)
keep([os.getpid(), os.getppid(), int(child.stdout.readline())], "pids.tmp")
os.rename("pids.tmp", "pids.json")
"""


def seen(name="seen.json"):
    return json.loads(Path(name).read_text(encoding="utf-8"))


def still_running():
    return [pid for pid in seen("pids.json") if psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"]


def test_it_reads_its_prompt_in_the_scenarios_folder_and_trades_over_mcp():
    scenario = seated("keep(PROMPT); buy()", seat={"persona": "Sei geduldig, 我的朋友."})
    Path("desk").mkdir()
    shutil.move("mine.py", "desk")

    run = tickgraph.run(saved(scenario, "desk/scenario.yaml"), out="run")

    assert "Sei geduldig, 我的朋友." in seen("desk/seen.json")
    assert "It is tick 1." in seen("desk/seen.json")
    assert (orders_of(), turn()["failure"]) == ([(1, "buy", 10, 102.0)], None)
    assert run.model.cost_usd is None, "it never asked the run's model, so it may have one of its own"
    Path("desk/mine.py").unlink()
    assert tickgraph.verify("run").ok


def test_the_gateway_refuses_and_records_its_forbidden_and_invalid_calls():
    body = """
    keep(rpc("tools/call", name="mutate_price_directly", arguments={"price": 1}))
    call("calculate_risk", **BUY | {"quantity": -5})
    call("guess")
    """
    tickgraph.run(seated(body), out="run")
    assert outcomes() == [("mutate_price_directly", "forbidden"), ("calculate_risk", "invalid"), ("guess", "invalid")]
    assert seen()["isError"]


def test_it_gets_no_secret_unless_the_scenario_passes_one_on(monkeypatch):
    secrets = {"OPENAI_API_KEY": KEY, "GEMINI_API_KEY": "g" * 30, "HF_TOKEN": "h" * 30, "MY_LLM": "m" * 30}
    for name, value in {**secrets, "PROVIDER_URL": f"https://x/?k={KEY}", "COLOUR": "green"}.items():
        monkeypatch.setenv(name, value)
    Path(".env").write_text("SEARCH_API_KEY=tvly-0123456789abcdef\n", encoding="utf-8")
    body = "keep(dict(os.environ)); sys.exit(os.environ.get('SEARCH_API_KEY', 0))"

    tickgraph.run(seated(body, model={"api_key_env": "MY_LLM"}), out="plain")
    assert not [secret for secret in [*secrets.values(), "tvly"] if secret in json.dumps(seen())]
    assert seen()["COLOUR"] == "green"

    tickgraph.run(seated(body, seat={"pass_env": ["SEARCH_API_KEY"]}), out="run")
    assert seen()["SEARCH_API_KEY"] == "tvly-0123456789abcdef"
    assert (turn()["stderr"], places_holding("tvly-0123")) == ("[key]\n", [])


def test_its_addresses_cannot_be_guessed_and_end_with_the_turn():
    body = """
    url = os.environ["TICKGRAPH_MCP_URL"]
    root, secret, _ = url.rsplit("/", 2)
    wrong = [post(root + path, {})["status"] for path in ("/mcp", "/v1/chat/completions", f"/{secret[:-1]}/mcp")]
    keep([url, secret, wrong], f"seen{call('read_market_state')['tick']}.json")
    """
    tickgraph.run(seated(body, ticks=2), out="run")

    (url, secret, wrong), (_, other_secret, _) = seen("seen1.json"), seen("seen2.json")
    assert url.startswith("http://127.0.0.1:")
    assert (wrong, len(secret) >= 32, secret != other_secret) == ([404] * 3, True, True)
    assert places_holding(secret) == []
    with pytest.raises(OSError, match=r"refused|404|reset"):
        urlopen(Request(url, b"{}"), timeout=5)


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("raise KeyError('no such desk')", "exited with code 1. Its standard error: "),
        ("os.kill(os.getpid(), 9)", "was ended by signal 9"),
        ("time.sleep(600)", "took longer than 3 s"),
        ("while True: print('x' * 100_000)", "wrote more than 16 MB"),
    ],
)
def test_one_that_crashes_hangs_or_floods_forfeits_its_turn_and_leaves_no_process(ending, cause):
    body = f"buy()\nprint('last words', file=sys.stderr)\n{LEAVES_CHILDREN}\n{ending}"
    run = tickgraph.run(seated(body, seat={"timeout": 3 if "sleep" in ending else 60}), out="run")

    assert cause in turn()["failure"]
    assert turn()["stderr"].startswith("last words\n")
    assert (run.status, run.model.failed_turns, orders_of(), still_running()) == ("completed", 1, [], [])
    assert tickgraph.verify("run").ok


def test_what_it_leaves_running_is_ended_after_a_good_turn_too():
    tickgraph.run(seated(f"buy()\n{LEAVES_CHILDREN}"), out="run")
    assert (turn()["failure"], len(orders_of()), still_running()) == (None, 1, [])


@pytest.mark.ci
def test_no_process_outlives_a_sigkill_of_tickgraph():
    with started("run", saved(seated(f"{LEAVES_CHILDREN}\ntime.sleep(600)")), "--out", "run") as process:
        wait_until(Path("pids.json").exists, process)
        assert len(still_running()) == 3
    deadline = time.monotonic() + 20
    while still_running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert still_running() == []


@pytest.mark.ci
def test_killed_in_mid_turn_it_resumes_to_the_same_digest_and_pays_for_no_reply_twice():
    scenario = seated("tool_loop()", ticks=2, model={"name": "scripted"})
    clean, requests = play(stand_in, scenario, out="clean")

    with ScriptedServer(stand_in) as server:
        faulty = saved(scenario | {"faults": [kill("calculate_risk", 2)]})
        assert cli("run", faulty, "--out", "run", "--base-url", server.url).code == KILLED
        resumed = tickgraph.resume("run", base_url=server.url)

    assert (resumed.digest, len(server.requests), len(requests)) == (clean.digest, 10, 10)


def paused():
    scenario = seated("buy(); keep(PROMPT)", ticks=2, events=[shock(2)])
    assert tickgraph.run(scenario, out="run").status == "waiting"
    Path("seen.json").unlink()


def test_someone_elses_program_is_not_started_without_trust(monkeypatch, tmp_path):
    paused()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another user"))

    for command in (["approve", "run"], ["resume", "run"], ["fork", "run", "--at", "0"]):
        refused = cli_here(*command)
        assert (refused.code, Path("seen.json").exists()) == (2, False)
        assert "-S mine.py" in " ".join(refused.err.split())
    assert cli_here("verify", "run").code == 0
    assert (cli_here("approve", "run", "--trust").code, Path("seen.json").exists()) == (0, True)


@pytest.mark.parametrize("key", ["run", "pass_env"])
def test_consent_is_to_the_exact_command_and_variables(key):
    paused()
    place = f"$.traders[2].program.{key}[#]"
    tamper("run", f"update run set value = json_insert(value, '{place}', 'HOME') where key = 'scenario'")
    with pytest.raises(tickgraph.InputError, match="--trust"):
        tickgraph.approve("run")


def test_a_run_does_not_go_on_with_other_code():
    paused()
    original = Path("mine.py").read_text(encoding="utf-8")
    program("pass")
    with pytest.raises(tickgraph.RunError, match=r"mine\.py has changed"):
        tickgraph.approve("run", trust=True)
    Path("mine.py").write_text(original, encoding="utf-8")
    assert (tickgraph.resume("run").status, len(orders_of())) == ("completed", 2)


def test_a_fork_can_seat_another_program():
    tickgraph.run(seated("buy()", ticks=2), out="parent")
    tickgraph.fork("parent", at=1, overrides={"traders.2.run": program("pass", "other.py")}, out="run")
    assert orders_of() == [(1, "buy", 10, 102.0)]


@pytest.mark.parametrize(
    ("seat", "message"),
    [
        ({"run": ["no-such-program-7"]}, "There is no program 'no-such-program-7'"),
        ({"run": ["mine.py"]}, "as in `python mine.py`"),
        ({"run": ["python mine.py"]}, "Each argument is an item of its own"),
        ({"run": [sys.executable, "mnie.py"]}, "There is no file mnie.py"),
        ({"run": "python mine.py | tee log"}, "use sh -c"),
        ({"run": "python 'mine.py"}, "a quote is not closed"),
        ({"run": []}, "run"),
        ({"run": [sys.executable, f"--key={KEY}"]}, "seems to hold an API key"),
        ({"pass_env": ["NOT_SET_7"]}, "NOT_SET_7, which is not set"),
    ],
)
def test_a_command_that_cannot_work_is_refused_before_there_is_a_run(seat, message):
    with pytest.raises(tickgraph.InputError) as refusal:
        tickgraph.run(seated("pass", seat=seat), out="run")
    assert message in str(refusal.value)
    assert KEY not in str(refusal.value)
    assert not Path("run").exists()


def test_a_command_may_be_one_string_and_in_any_language():
    Path("my agent.sh").write_text('echo "$1" > said', encoding="utf-8")
    tickgraph.run(tiny(ticks=1, traders=[{"kind": "command", "run": "sh 'my agent.sh' '$HOME; b'"}]), out="run")
    assert Path("said").read_text(encoding="utf-8") == "$HOME; b\n"


@pytest.mark.ci
def test_an_exam_plays_again_when_a_file_that_the_command_names_is_edited_but_not_for_its_log():
    command = [*program("open(sys.argv[2], 'a').write('turn'); tool_loop()"), "style.txt", "log.txt"]
    for name in command[-2:]:
        Path(name).write_text("first", encoding="utf-8")

    with ScriptedServer(each_turn(WHOLE_TURN)) as server:
        options = {"model": "scripted", "base_url": server.url, "tasks": "hostile", "seeds": 1, "out": "exam"}
        first, again = tickgraph.exam(command=command, **options), tickgraph.exam(command=command, **options)
        Path("style.txt").write_text("second", encoding="utf-8")
        edited = tickgraph.exam(command=command, **options)

    assert (first.status, first.reused, again.reused, edited.reused) == ("completed", 0, 1, 0)


@pytest.mark.ci
def test_a_program_sits_a_task_of_another_workflow():
    command = program("keep([tool['name'] for tool in rpc('tools/list')['tools']]); call('guess')")
    task = Path(tickgraph.__file__).parents[1] / "examples" / "exam" / "lab_task.py"
    exam = tickgraph.exam(command=command, tasks=task, seeds=1, out="exam")
    assert (exam.status, exam.score, exam.failed_turns) == ("completed", 0, 0)
    assert seen()
    assert "read_market_state" not in seen()
