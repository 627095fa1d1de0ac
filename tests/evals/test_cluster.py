"""On a real Dask scheduler, with workers that are processes on loopback."""

import json
import os
import signal
import socket
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

import tickgraph
from support.runs import PATIENCE, cli_here, kill, tiny
from tickgraph.agents.stand_in import stand_in
from tickgraph.evals.bench import run_bench
from tickgraph.evals.bench.suite import BenchCase
from tickgraph.evals.cluster import client
from tickgraph.evals.cluster.loopback import loopback_cluster
from tickgraph.reports.analysis.bench import MarketSuite, drill, drop_drill
from tickgraph.runtime.models.scripted import ScriptedServer

pytestmark = pytest.mark.ci

SEGMENT = 4

# It notes where each tick is played, and the first time that it sees the seventh, waits there to be killed.
WITNESS = """
import os, time
from pathlib import Path
from tickgraph.extend import node

@node(before="traders")
def note(state, runtime):
    run, tick, log = runtime.context, state["tick"], Path({log!r})
    if log.exists():
        with log.open("a") as out:
            print(run.scenario.seed, tick, os.getsid(0), run.file.folder.parent, file=out)
        if (run.scenario.seed, tick) == (1, 7) and not log.with_name("held").exists():
            log.with_name("held").touch()
            time.sleep(600)
    return {{}}
"""


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(2) as started:
        yield started


def test_a_killed_worker_costs_at_most_a_segment_and_changes_no_digest(cluster):
    log, held = Path("played").absolute(), Path("held").absolute()
    Path("witness.py").write_text(WITNESS.format(log=str(log)))
    scenario = tiny(ticks=10, extensions=["witness.py"], faults=[kill("artifacts", 10)])
    local = tickgraph.sweep(scenario, seeds=3, out="local", workers=1)

    def played():
        return [line.split() for line in log.read_text().splitlines()]

    def kill_the_holder():
        deadline = time.monotonic() + PATIENCE
        while not held.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        holder = psutil.Process(next(int(row[2]) for row in played() if row[:2] == ["1", "7"])).parent()
        assert holder.pid in [nanny.pid for nanny in cluster.workers.values()]
        os.kill(holder.pid, signal.SIGKILL)

    def progress(*_):
        Path("witness.py").unlink(missing_ok=True)  # so the workers can have it only from Dask

    log.touch()
    killer = threading.Thread(target=kill_the_holder)
    killer.start()
    address = cluster.scheduler_address
    found = tickgraph.sweep(scenario, seeds=3, out="far", cluster=address, segment=SEGMENT, progress=progress)
    killer.join()

    assert [run.digest for run in found.runs] == [run.digest for run in local.runs]
    assert [run.measures for run in found.runs] == [run.measures for run in local.runs]
    again = [key for key, times in Counter((row[0], int(row[1])) for row in played()).items() if times > 1]
    assert [tick for seed, tick in again if seed == "1"] == [5, 6, 7]
    assert max(Counter(seed for seed, _ in again).values()) <= SEGMENT
    folders = {row[3] for row in played()}
    assert len(folders) >= 2
    assert not any(Path(folder).is_relative_to(Path.cwd()) for folder in folders)
    assert tickgraph.verify(found.runs[0].run).ok


def test_a_plain_workflow_is_swept_in_segments_to_the_same_digest_and_artifacts(cluster):
    found = tickgraph.sweep("lab", seeds=1, ticks=5, cluster=cluster.scheduler_address, segment=2)
    assert found.runs[0].digest == tickgraph.run("lab", seed=1, ticks=5, approve="all").digest
    assert tickgraph.verify(found.runs[0].run).problems == []


def test_the_cluster_listens_on_loopback_only(cluster):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [each for process in processes if process.is_running() for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_a_key_is_never_sent_to_the_cluster(cluster, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "only-the-client-has-this")
    scenario = tiny(ticks=1, traders=[{"kind": "model"}])
    with ScriptedServer(stand_in, key="only-the-client-has-this") as server:
        found = tickgraph.sweep(scenario, seeds=1, model="m", base_url=server.url, cluster=cluster.scheduler_address)
    assert found.status == "failed"
    assert "API key" in found.runs[0].error


def test_a_bench_on_a_cluster_recovers_from_kills_and_from_a_dropped_node(cluster, monkeypatch):
    golden = BenchCase(name="golden", group="tiny", drill=False, scenario=tiny(ticks=4))
    monkeypatch.setattr(MarketSuite, "cases", lambda *_: [golden, drop_drill(1, 6), drill("kill", 1, 2)])
    monkeypatch.setattr(run_bench, "usual_segment", lambda ticks: 2)
    result = cli_here("bench", "--cluster", cluster.scheduler_address, "--out", "bench", "--json")
    assert (result.json["problems"], result.code) == ({}, 0)
    assert result.json["recovery"]["by_kind"]["kill"]["valid"] >= 2
    (drop,) = json.loads(Path("bench/verdicts/drop-node-1.json").read_text())["faults"]
    assert (drop["tick"], drop["recovered_by"], drop["committed_ticks_lost"]) == (5, "another node, after tick 3", 2)
    assert drop["model_calls_lost"] == 2 * 2 * 5


def test_a_cluster_without_workers_is_waited_for_and_a_lost_scheduler_is_reported(caplog):
    with loopback_cluster(0) as empty, pytest.raises(tickgraph.RunError, match="is gone"):
        tickgraph.sweep(
            tiny(),
            seeds=1,
            cluster=empty.scheduler_address,
            progress=lambda *_: threading.Timer(0.5, empty.close).start(),
        )
    assert "no workers yet" in caplog.text


def test_without_the_extra_the_scorecard_says_that_no_node_was_dropped(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, client.__name__)
    planned, golden = MarketSuite.cases, BenchCase(name="golden", group="tiny", drill=False, scenario=tiny(ticks=1))
    monkeypatch.setattr(MarketSuite, "cases", lambda *plan: [golden, *(case for case in planned(*plan) if case.drops)])
    card = tickgraph.bench(quick=True, workers=1)
    assert (card.recovery.injected, list(card.recovery.not_played)) == (0, ["drop_node"])
    assert "Not played: drop_node" in Path(card.bench, "scorecard.md").read_text()
    assert "[cluster]" in cli_here("sweep", "normal", "--seeds", 1, "--cluster", "tcp://127.0.0.1:1").err


@pytest.mark.parametrize(
    ("address", "listens"),
    [("tcp://127.0.0.1:{port}", True), ("127.0.0.1:{port}", False), ("http://127.0.0.1:{port}", False), (" ", False)],
)
def test_a_wrong_address_is_refused_quickly(address, listens, monkeypatch):
    monkeypatch.setattr(client, "CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        result = cli_here("sweep", "normal", "--seeds", 1, "--cluster", address.format(port=silent.getsockname()[1]))
    assert (result.code, Path("runs").exists()) == (2, False)
    assert "dask scheduler" in result.err
