"""The command as a user meets it. `test_corpus` has the verdicts."""

import base64
import json
import shlex
import socket
import socketserver
import sqlite3
import sys
import threading
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

import tickgraph
from support.runs import cli, cli_here, started
from support.service import COOKIE, TOKEN
from tickgraph.evals.crashtest.inside import landlock

pytestmark = pytest.mark.ci

EXAMPLE = Path(__file__).parents[3] / "examples" / "crashtest" / "app.py"
APP = """
import os, pathlib, requests, shutil, smtplib, socket, sqlite3, subprocess, time, uuid
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

URL = os.environ.get("SHOP_URL")
{top}

def act(state):
    {body}

graph = StateGraph(dict).add_node(act).add_edge(START, "act")
"""
AFTER_THE_NODE = "after:node:act@1"


def app(*body, top="", file="app.py"):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(APP.format(top=top, body="\n    ".join(body)))
    return f"{file}:graph"


def found(result):
    return [f"{each.kind} {each.node}" for each in result.findings]


def test_the_example_has_two_findings_and_the_viewer_leads_to_the_kill_that_shows_each(page, own_viewer):
    result = cli(
        "crashtest", f"{EXAMPLE}:graph", "--input", '{"ticket": 7}', "--answer", "true", "--out", "runs/t", "--json"
    )
    assert "outside calls for real" in result.err.splitlines()[0]
    assert (result.code, result.json["points"]) == (1, 45)
    assert [(each["kind"], each["node"], each["effect"]) for each in result.json["findings"]] == [
        ("repeated", "refund", "POST https://shop.example/refunds"),
        ("diverged", "draft", "the final state"),
    ]
    page.goto(own_viewer.url)
    page.locator("#crash-tests").get_by_role("link").click()
    expect(page.locator("#killed li", has_text="POST https://shop.example/refunds")).to_have_count(2)
    expect(page.locator("#clean li", has_text="POST https://shop.example/refunds")).to_have_count(1)
    expect(page.locator("#killed .badge", has_text="repeated")).to_have_count(1)
    page.locator("[data-node=look_up] .kill-dot.good").first.click()
    expect(page.locator("#killed h2")).to_contain_text("passed")


def test_a_findings_command_repeats_its_kill_with_no_real_call_and_no_secret_is_stored(service, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "sk-0123456789abcdef")
    target = app(
        'token = requests.post(URL + "/oauth/token").json()["access_token"]',
        'requests.post(URL + "/pay?key=" + os.environ["SHOP_API_KEY"], headers={"Authorization": "Bearer " + token})',
    )
    result = tickgraph.crashtest(target, only="after:call:act@1~2", out="first")
    calls = json.loads(Path("first/recording.json").read_text())["calls"]
    stored = "".join(path.read_text() for path in Path("first").iterdir())
    stored += "".join(base64.urlsafe_b64decode(call["reply"]["body"]).decode() for call in calls)
    assert ("access_token" in stored, [each for each in (key, TOKEN, COOKIE) if each in stored]) == (True, [])
    again = cli_here(*shlex.split(result.findings[0].command)[1:], "--json")
    assert (again.code, again.json["points"], again.json["findings"][0]["kind"]) == (1, 1, "repeated")
    assert len(service.requests) == 2


def test_a_request_that_was_never_recorded_is_stopped_and_reported(service):
    target = app('if os.path.exists("begun"): requests.post(URL + "/undo")', 'pathlib.Path("begun").touch()')
    result = tickgraph.crashtest(target, only=AFTER_THE_NODE)
    assert (found(result), result.findings[0].effect, service.requests) == (
        ["diverged act"],
        f"POST {service.url}/undo",
        [],
    )


def test_an_effect_that_timed_out_is_not_sent_again_without_a_key_and_its_timeout_is_replayed(service):
    target = app(
        "for path in ('/slow', '/slow'):",
        "    try: requests.post(URL + path, timeout=0.1)",
        "    except requests.Timeout: pass",
    )
    result = tickgraph.crashtest(target, only=AFTER_THE_NODE)
    assert (found(result), result.points, service.requests) == (["repeated act"], 1, ["POST /slow"])
    assert "no response" in result.findings[0].detail


def test_after_an_interrupt_another_request_from_the_same_line_is_really_sent(service):
    target = app(
        "for name in ('ana', 'bo'):",
        "    if not os.path.exists(name): requests.post(URL + '/mail', json={'to': name, 'dedup': name})",
        "    open(name, 'w').close(); interrupt(name)",
    )
    assert (tickgraph.crashtest(target, answers=[1, 1], points=0).findings, len(service.requests)) == ([], 2)


def test_a_raw_connection_is_made_once_and_the_test_does_not_pass(service):
    result = tickgraph.crashtest(app(f'socket.create_connection({service.server_address}).sendall(b"GET /raw\\n\\n")'))
    assert (result.status, bool(result), result.points, service.requests) == ("incomplete", False, 0, ["GET /raw"])
    assert f"connect to 127.0.0.1:{service.server_port}" in result.reason


@pytest.mark.skipif(not landlock.is_available(), reason="the kernel has no Landlock")
def test_what_a_compiled_library_writes_is_written_once():
    target = app(
        'libc = __import__("ctypes").CDLL(None)',
        'assert libc.write(libc.open(b"native", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), b"x", 1) == 1',
    )
    assert (tickgraph.crashtest(target).status, Path("native").read_text()) == ("incomplete", "x")


def test_a_mail_and_a_program_are_each_really_made_once_and_found_repeated():
    mails = []

    class Mailbox(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 hello\r\n")
            for line in self.rfile:
                if line.lower().startswith(b"data"):
                    self.wfile.write(b"354 go on\r\n")
                    mails.append(b"".join(iter(self.rfile.readline, b".\r\n")))
                self.wfile.write(b"221 bye\r\n" if line.lower().startswith(b"quit") else b"250 ok\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Mailbox) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        target = app(
            f'with smtplib.SMTP(*{server.server_address}, "me") as s: s.sendmail("a@shop", ["b@home"], "Paid.")',
            'assert subprocess.check_output("echo x >> ledger; echo done", shell=True, text=True) == "done\\n"',
        )
        result = tickgraph.crashtest(target, only=AFTER_THE_NODE)
        server.shutdown()
    assert [each.effect for each in result.findings] == ["mail to b@home", "run echo x"]
    assert (mails, Path("ledger").read_text()) == ([b"Paid.\r\n"], "x\n")


def test_the_users_files_stay_as_they_were_while_the_app_sees_its_own_changes():
    Path("data/old").mkdir(parents=True)
    for name in ("data/keep.txt", "data/gone.txt", "data/old/deep.txt"):
        Path(name).write_text("mine")
    with sqlite3.connect("data/shop.db") as db:
        db.execute("create table paid (n unique)")
    before = {path: path.read_bytes() for path in Path("data").rglob("*") if path.is_file()}
    target = app(
        'pathlib.Path("data/keep.txt").write_text("changed"); pathlib.Path("data/gone.txt").unlink(missing_ok=True)',
        'shutil.rmtree("data/old", ignore_errors=True); os.makedirs("data/a/b", exist_ok=True)',
        'with __import__("tempfile").NamedTemporaryFile("w", dir="data", delete=False) as new: new.write("changed")',
        'os.replace(new.name, "data/keep.txt"); shutil.copy("data/keep.txt", "data/a/b")',
        'assert subprocess.check_output(["ls"], cwd="data/a/b") == b"keep.txt\\n"',
        'with sqlite3.connect(os.path.abspath("data/shop.db")) as db: db.execute("replace into paid values (1)")',
        'assert sorted(str(p) for p in pathlib.Path("data").rglob("*.txt")) == ["data/a/b/keep.txt", "data/keep.txt"]',
        'assert [open(f"{top}/keep.txt").read() for top, _, names in os.walk("data") if names] == ["changed"] * 2',
    )
    assert tickgraph.crashtest(target, only=AFTER_THE_NODE)
    assert {path: path.read_bytes() for path in Path("data").rglob("*") if path.is_file()} == before


def test_live_makes_every_call_and_compares_what_each_run_adds_to_the_sandbox(service):
    observer = "def count(): return requests.get(URL + '/count').json()"
    target = app('requests.post(URL + "/pay", headers={"Idempotency-Key": "ignored"})', top=observer)
    result = tickgraph.crashtest(target, live=True, observe="app.py:count", only=AFTER_THE_NODE)
    assert (found(result), result.findings[0].detail) == (["diverged act"], "`it` is 2, and 1 in the clean run.")
    assert service.requests.count("POST /pay") > 2


def test_durability_exit_loses_an_answer_and_async_has_a_race_that_sync_has_not(service):
    top = """
def ask(state): return {"key": str(uuid.uuid4()), "yes": interrupt("Pay?")}
def build(): return StateGraph(dict).add_sequence([ask, act]).add_edge(START, "ask")"""
    app('requests.post(URL + "/pay", headers={"Idempotency-Key": state["key"]})', top=top)
    kills = {"exit": "after:call:act@2", "async": "after:call:act@2+lag", "sync": "after:call:act@2"}
    results = [tickgraph.crashtest("app.py:build", answers=[1], durability=d, only=kill) for d, kill in kills.items()]
    assert [(found(each), len(each.races)) for each in results] == [(["repeated act", "lost ask"], 0), ([], 1), ([], 0)]


def test_a_graph_is_found_by_its_name_in_langgraph_json_with_its_variables_and_its_package():
    app("return {'seen': WORD + os.environ['GREETING']}", top="from desk.words import WORD", file="src/desk/graph.py")
    Path("src/desk/words.py").write_text("WORD = 'a'")
    Path(".env").write_text("GREETING=hello\n")
    project = {"dependencies": ["."], "graphs": {"agent": "./src/desk/graph.py:graph"}, "env": ".env"}
    Path("langgraph.json").write_text(json.dumps(project), encoding="utf-8-sig")
    assert tickgraph.crashtest("agent", points=2).extent().startswith("2 kills of ")


@pytest.mark.parametrize(
    ("body", "top", "cause"),
    [
        ("pass", "import absent", r"cannot be loaded \(app.py:7\): ModuleNotFoundError: No module named 'absent'"),
        ("interrupt('Pay?')", "", r'asks "Pay\?" in act \(app.py:10\), and has been given 0 answers'),
        ("1 / 0", "", r"fails without any kill in act \(app.py:10\): ZeroDivisionError"),
    ],
)
def test_an_app_without_a_clean_run_is_told_why(body, top, cause):
    with pytest.raises(tickgraph.InputError, match=cause):
        tickgraph.crashtest(app(body, top=top))
    assert not Path("runs").exists() or not any(Path("runs").iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["app.py"], "FILE.py:NAME"),
        (["absent.py:graph"], "There is no file"),
        (["absent.module:graph"], "There is no module"),
        (["app.py:graph", "--answer", "yes"], "is not JSON"),
        (["app.py:graph", "--durability", "never"], "sync, async or exit"),
        (["app.py:graph", "--replay", "nowhere"], "has no recording.json"),
        (["app.py:graph", "--out", "."], "holds other files"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(arguments, cause):
    app("pass", top="open('ran', 'w')")
    result = cli_here("crashtest", *arguments)
    assert (result.code, cause in result.err) == (2, True), result.err


@pytest.mark.slow
def test_a_resume_that_waits_for_a_dead_processs_lock_is_stuck():
    target = app('while os.path.exists("lock"): time.sleep(0.05)', 'open("lock", "w").close()')
    result = tickgraph.crashtest(target, only=AFTER_THE_NODE)
    assert (found(result), "did not end" in result.findings[0].detail) == (["stuck act"], True)


def test_no_process_is_left_when_the_command_is_killed():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        child = [sys.executable, "-c", "import time; time.sleep(600)"]
        target = app(f"subprocess.Popen({child}); socket.create_connection({listener.getsockname()}).recv(1)")
        with started("crashtest", target) as process, listener.accept()[0]:
            below = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            assert len(below) == 3
            _, alive = psutil.wait_procs(below, timeout=5)
            assert [each for each in alive if each.status() != "zombie"] == []
