import random
import shutil
from pathlib import Path

import pytest

import tickgraph
from support.runs import cli_here, shock, tamper, tiny

PAGE = 4096


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return tickgraph.run(tiny(events=[shock(4)]), out=tmp_path_factory.mktemp("run")).run


@pytest.fixture
def paused(original):
    return shutil.copytree(original, Path("runs/paused"))


def noise(size):
    return random.Random(0).randbytes(size)


@pytest.mark.parametrize("command", ["status", "resume", "approve", "verify"])
@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda data: b"", id="emptied"),
        pytest.param(lambda data: data[: len(data) // 2], id="truncated"),
        pytest.param(lambda data: noise(len(data)), id="garbage"),
        pytest.param(lambda data: data[: 8 * PAGE] + noise(4 * PAGE) + data[12 * PAGE :], id="pages overwritten"),
    ],
)
def test_a_spoilt_file_is_reported_as_damaged_and_left_alone(paused, spoil, command):
    spoilt = spoil((paused / "run.db").read_bytes())
    (paused / "run.db").write_bytes(spoilt)
    result = cli_here(command, paused, "--json")
    assert result.code == 1
    assert "run.db is damaged" in result.json["error"]
    assert (paused / "run.db").read_bytes() == spoilt


@pytest.mark.parametrize(
    "change",
    [
        "update order_rows set quantity = quantity + 1 where tick = 2",
        "delete from order_rows where tick = 2",
        "update order_rows set price = 'cheap' where tick = 2",
        "update ticks set inputs = 'garbage' where tick = 2",
        "update run set value = '{}' where key = 'scenario'",
        "update run set value = 'garbage' where key = 'scenario'",
        "update run set value = 'garbage' where key = 'state'",
        "update approvals set question = 'garbage'",
        "update approvals set decision = 'garbage'",
        "update checkpoints set checkpoint = x'c1c1'",
        "update writes set value = x'c1c1'",
        "drop table trade_rows",
    ],
)
def test_a_run_is_not_resumed_from_tampered_rows(paused, change):
    tamper(paused, change)
    result = cli_here("resume", paused, "--approve", "all")
    assert result.code == 1
    assert "run.db is damaged" in result.err
    assert "To resume" not in result.err


def test_one_damaged_run_does_not_hide_the_others(paused):
    (paused / "run.db").write_bytes(noise(PAGE))
    tickgraph.run(tiny(ticks=1), out="runs/sound")
    listed = {Path(run["run"]).name: run["status"] for run in cli_here("list", "--json").json["runs"]}
    assert listed == {"paused": "failed", "sound": "completed"}


@pytest.mark.parametrize("command", ["status", "resume", "verify"])
def test_a_newer_format_asks_for_an_upgrade(paused, command):
    tamper(paused, "pragma user_version = 999")
    result = cli_here(command, paused)
    assert result.code == 2
    assert "format version 999" in result.err
    assert "Upgrade tickgraph" in result.err
