import shutil
from pathlib import Path

import pytest

import tickgraph
from support.runs import ARTIFACTS, cli_here, shock, tamper, tiny, with_large_orders
from tickgraph.graph.ledger import SNAPSHOT_EVERY


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return tickgraph.run(with_large_orders(2, events=[shock(4)]), out=tmp_path_factory.mktemp("run"), approve="all").run


@pytest.fixture
def run(original):
    return shutil.copytree(original, Path("run"))


@pytest.mark.parametrize(
    ("change", "tick"),
    [
        ("update ticks set digest = 'f00' where tick in (3, 5)", 3),
        ("update ticks set inputs = '{\"cancels\": [1]}' where tick = 2", 2),
        ("delete from ticks where tick > 4", 5),
        ("update order_rows set price = price + 100 where tick = 3", 3),
        ("update order_rows set remaining = remaining + 1 where tick = 5", 5),
        ("delete from order_rows where tick = 4", 4),
        ("insert into trade_rows values (9999, 6, 0, 1000000, 1, 0, 1, 1, 1, 2)", 6),
        ("update bars set close = 'high' where tick = 2", 2),
        ("delete from marks where tick >= 3", 3),
        ("update events set data = 'garbage' where tick = 4", 4),
        ("update trace set record = x'1f8b00' where tick = 5", 5),
        ("update approvals set decision = '{\"approved\": false}' where tick = 4", 4),
        ("update approvals set decision = 'garbage' where tick = 4", 4),
        ("delete from approvals where tick = 4", 4),
        ("update run set value = json_set(value, '$.seed', 8) where key = 'scenario'", 1),
    ],
)
def test_verify_names_the_first_tick_that_was_tampered_with(run, change, tick):
    tamper(run, change)
    result = cli_here("verify", run, "--json")
    assert (result.code, result.json["ok"], result.json["first_different_tick"]) == (1, False, tick)
    assert not any("delete it" in problem for problem in result.json["problems"])


@pytest.mark.ci
def test_verify_finds_a_snapshot_that_a_resume_would_trust():
    tickgraph.run(tiny(ticks=SNAPSHOT_EVERY), out="run")
    tamper("run", "update snapshots set state = x'00'")
    assert tickgraph.verify("run").first_different_tick == SNAPSHOT_EVERY


def test_verify_names_each_changed_artifact(run):
    for name in ARTIFACTS:
        with (run / name).open("ab") as file:
            file.write(b" ")
    assert {problem.split()[0] for problem in tickgraph.verify(run).problems} == ARTIFACTS


def test_resume_writes_a_missing_artifact_again(run):
    before = (run / "orders.json").read_bytes()
    (run / "orders.json").unlink()
    assert "orders.json is missing" in cli_here("verify", run).out

    assert cli_here("resume", run).code == 0
    assert (run / "orders.json").read_bytes() == before
    assert cli_here("verify", run).code == 0


@pytest.mark.parametrize("tick", [1, 3])
def test_a_run_paused_in_mid_tick_verifies_as_far_as_it_has_come(tick):
    result = tickgraph.verify(tickgraph.run(with_large_orders(tick)))
    assert (result.problems, result.status, result.ticks) == ([], "waiting", tick - 1)
