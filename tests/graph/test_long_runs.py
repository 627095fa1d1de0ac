import time
from pathlib import Path

import pytest

from support.runs import committed, connected, ended, saved, started, tiny, wait_until

MEGABYTE = 2**20


@pytest.mark.parametrize("ticks", [1_000, pytest.param(20_000, marks=pytest.mark.slow)])
@pytest.mark.ci
def test_checkpoints_and_the_wal_stay_bounded_with_a_reader_attached(ticks):
    Path("mine.py").write_text("# With a user's code in the run, every step has a checkpoint.")
    scenario = saved(
        tiny(ticks=ticks, traders=[{"kind": "noise", "count": 4, "activity": 1.0}], extensions=["mine.py"])
    )
    rows, wal = [], []
    with started("run", scenario, "--out", "run", "--json") as process:
        wait_until(lambda: committed("run"), process)
        with connected("run") as reader:
            while process.poll() is None:
                reader.execute("begin")
                rows += reader.execute("select (select count(*) from checkpoints) + count(*) from writes").fetchone()
                wal.append(Path("run/run.db-wal").stat().st_size)
                time.sleep(0.03)  # one read follows another without a gap, as a busy dashboard's do
                reader.execute("commit")
        result = ended(process)

    assert (result.code, result.json["ticks"]) == (0, ticks)
    # One tick alone writes some 50 rows and 0.2 MB of log.
    assert 0 < max(rows) < 150
    assert max(wal) < 48 * MEGABYTE
