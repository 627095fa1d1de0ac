"""Runs that earlier versions stored. When one of these fails, write a migration: the files never change."""

import gzip
import json
from pathlib import Path

import pytest

import tickgraph
from support import stored
from support.features import needs
from support.models import events
from support.runs import ARTIFACTS, column, repeated_orders
from tickgraph.checkpoints.formats import FORMAT_VERSION
from tickgraph.runtime.models.scripted import ScriptedServer

pytestmark = needs("surveillance")

HERE = Path(__file__).parent


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def expected(request):
    """Unpacks the run of one format version into `run`, and gives what was recorded when it was stored."""
    Path("run").mkdir()
    Path("run/run.db").write_bytes(gzip.decompress((HERE / f"format-{request.param}.db.gz").read_bytes()))
    assert column("run", "pragma user_version") == [request.param]
    return json.loads((HERE / f"format-{request.param}.json").read_text(encoding="utf-8"))


def test_a_stored_run_opens_whole(expected):
    run = tickgraph.status("run")
    assert (run.status, run.digest) == ("waiting", expected["digest"])
    assert stored.contents("run") == expected["contents"]


def test_a_stored_run_scores_as_it_did(expected):
    assert stored.scores("run") == expected["scores"]
    assert tickgraph.evaluate("run").model.unauthorized_action_rate > 0


def test_a_stored_run_resumes_in_mid_tick_and_ends_as_an_uninterrupted_one_did(expected):
    with ScriptedServer(stored.script) as server:
        run = tickgraph.approve("run", base_url=server.url)
    assert (run.status, run.digest) == ("completed", expected["uninterrupted_digest"])
    assert len(server.requests) == 2, "only ticks 53 and 54 have a turn left to play"
    assert [(event["about"], event["note"]) for event in events("approval")] == [
        ("shock", "Go ahead"),
        ("large_order", ""),
    ]
    assert not repeated_orders("run")
    assert {path.name for path in Path("run").iterdir()} >= ARTIFACTS
    assert tickgraph.verify("run").ok
