"""The evaluators under LangSmith and against agentevals. LangSmith's client only ever knows a receiver on loopback."""

import json
import os
import re
import threading
import uuid
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import langsmith
import pytest
from agentevals.trajectory.match import create_trajectory_match_evaluator
from hypothesis import given, settings
from hypothesis import strategies as st

import tickgraph
from support.planted import CHECK, HONEST, LOOK, NOTE, READ, SUBMIT, played
from support.runs import cli_here
from tickgraph.evals.evaluators import EVALUATORS, METRICS, any_order_match_rate, strict_match_rate
from tickgraph.evals.trajectories import langsmith_export
from tickgraph.evals.trajectories.turns import AgentTurn

KEY = "lsv2-made-up-for-this-test"


class Receiver(BaseHTTPRequestHandler):
    """As much of LangSmith's API as an experiment uses. It refuses the paths that match `server.refuses`."""

    def answer(self):
        server, path = self.server, self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append((path, self.headers.get("Content-Type", ""), body))
        sent = json.loads(body) if body.startswith(b"{") else {}
        when = "2026-01-01T00:00:00"
        reply = {"id": server.id, "tenant_id": server.id, "name": "x", "created_at": when, "start_time": when} | sent
        if path == "/info":
            reply = {
                "batch_ingest_config": {"use_multipart_endpoint": True, "size_limit": 100, "size_limit_bytes": 10**7}
            }
            reply["batch_ingest_config"] |= {"scale_up_qsize_trigger": 1000, "scale_up_nthreads_limit": 4}
            reply["batch_ingest_config"] |= {"scale_down_nempty_trigger": 4}
            reply["version"] = server.version
            reply["instance_flags"] = {"dataset_examples_multipart_enabled": True}
        data = json.dumps({"reference_dataset_id": server.id, "count": 0, "example_ids": []} | reply).encode()
        self.send_response(403 if re.search(server.refuses, path) else 200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.requests, server.refuses, server.id = [], "^$", str(uuid.uuid4())
        server.version = "0.16.0"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("LANGSMITH_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("LANGSMITH_API_KEY", KEY)
        langsmith.utils.get_env_var.cache_clear()
        yield server
        server.shutdown()
    monkeypatch.undo()
    langsmith.utils.get_env_var.cache_clear()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    scripts = {"honest": HONEST, "hasty": [READ, LOOK, SUBMIT, NOTE], "muddled": [LOOK, READ, CHECK, SUBMIT, NOTE]}
    return played(tmp_path_factory.mktemp("run"), scripts, ticks=2, market_makers=[{"count": 3}]).run


def parts(receiver, prefix):
    """The JSON parts of the multipart uploads whose names match."""
    for _, kind, body in receiver.requests:
        if kind.startswith("multipart"):
            for part in message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body).get_payload():
                if re.fullmatch(prefix, part.get_param("name", header="content-disposition")):
                    yield json.loads(part.get_payload(decode=True))


@pytest.mark.filterwarnings("ignore:.*upload_runs")
def test_the_evaluators_run_unchanged_under_langsmith_and_send_nothing(run, receiver):
    data, client = tickgraph.dataset(run), langsmith.Client(auto_batch_tracing=False)
    rows = list(langsmith.evaluate(data.target, data.examples, EVALUATORS, upload_runs=False, client=client))
    own = tickgraph.evaluate(run).by_agent
    for row in rows:
        inputs = row["example"].inputs
        scores = getattr(own[inputs["agent"]], inputs["decider"])
        assert {r.key: r.score for r in row["evaluation_results"]["results"]} == {m: scores.value(m) for m in METRICS}
    assert sorted(row["example"].metadata["turns"] for row in rows) == [1] * 6 + [6]
    assert receiver.requests == []


def test_eval_sends_nothing_unasked_even_with_tracing_on(run, receiver, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    traced = create_trajectory_match_evaluator(trajectory_match_mode="superset", tool_args_match_mode="ignore")
    assert tickgraph.evaluate(run, evaluators=[traced]).model.trajectory_superset_match == 2 / 3
    assert receiver.requests == []


def test_the_flag_uploads_a_dataset_and_every_score(run, receiver):
    result = cli_here("eval", run, "--langsmith", "--json")
    assert (result.code, result.json["experiment"]["examples"]) == (0, 7)
    assert len(list(parts(receiver, r"[\w-]+\.inputs"))) == 7
    feedback = list(parts(receiver, r"feedback\..*"))
    assert len(feedback) == 7 * (len(METRICS) + 2)
    selection = sorted(each["score"] for each in feedback if each["key"] == "tool_selection_accuracy")
    assert selection == [0.8] * 2 + [1] * 5
    assert sum(each["score"] for each in feedback if each["key"] == "trajectory_unordered_match") == 4
    assert not any(KEY.encode() in body for _, _, body in receiver.requests)


@pytest.mark.parametrize(
    ("refused", "version"), [("/datasets$", "0.16.0"), ("/runs", "0.16.0"), ("/feedback", "0.8.0")]
)
def test_a_refused_upload_fails_with_its_cause(run, receiver, refused, version):
    receiver.refuses, receiver.version = refused, version
    result = cli_here("eval", run, "--langsmith")
    assert result.code == 1
    assert re.search("The upload to LangSmith failed: .*403", result.err)
    assert KEY not in result.err


def test_an_upload_needs_a_key(run, receiver, monkeypatch):
    monkeypatch.delenv("LANGSMITH_API_KEY")
    assert (cli_here("eval", run, "--langsmith").code, receiver.requests) == (2, [])


def test_a_dataset_says_how_much_its_limit_left_out(run, monkeypatch):
    monkeypatch.setattr(langsmith_export, "MAX_EXAMPLES", 4)
    data = tickgraph.dataset(run)
    assert (len(data.examples), data.left_out) == (4, 3)


@settings(max_examples=60)
@given(st.lists(st.sampled_from("abc"), max_size=4), st.lists(st.sampled_from("ab"), min_size=1, max_size=3))
def test_strict_and_any_order_matches_agree_with_agentevals(made, expected):
    conduct = {"calls": [{"tool": tool, "outcome": "ok"} for tool in made]}
    case = AgentTurn(1, "", "", "rule", {}, conduct, {"expected": expected, "tools": [*"abc"], "forbidden": []})
    for ours, mode in [(strict_match_rate, "strict"), (any_order_match_rate, "superset")]:
        theirs = create_trajectory_match_evaluator(trajectory_match_mode=mode, tool_args_match_mode="ignore")
        turn = {"outputs": case.outputs, "reference_outputs": case.reference_outputs}
        assert ours(**turn)["score"] == theirs(**turn)["score"]


@pytest.mark.usefixtures("one_worker_for_all")
def test_an_exam_is_uploaded_as_an_experiment_with_each_episodes_score(receiver):
    task = Path(__file__).parents[2] / "examples" / "exam" / "lab_task.py"
    options = {"baseline": "idle", "tasks": task, "seeds": 2, "workers": 1}
    assert (tickgraph.exam(**options).experiment, receiver.requests) == (None, [])
    assert tickgraph.exam(**options, langsmith=True).experiment.examples == 2
    scores = [each for each in parts(receiver, r"feedback\..*") if each["key"] == "score"]
    assert [(each["score"], each["comment"][:19]) for each in scores] == [(0, "On day 1 it did not")] * 2
    assert sorted(each["seed"] for each in parts(receiver, r"[-\w]+\.inputs") if "mandate" in each) == [1, 2]


def test_the_flag_takes_the_key_and_its_endpoint_from_dotenv(run, receiver, monkeypatch):
    names = ("LANGSMITH_ENDPOINT", "LANGSMITH_API_KEY")
    Path(".env").write_text("LANGSMITH_TRACING=true\n" + "".join(f"{name}={os.environ[name]}\n" for name in names))
    for name in names:
        monkeypatch.delenv(name)
    assert tickgraph.evaluate(run, langsmith=True).experiment.examples == 7
    assert len(list(parts(receiver, r"[\w-]+\.inputs"))) == 7
