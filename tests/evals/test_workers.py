import ast
import contextlib
import os
import runpy
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tickgraph import RunError
from tickgraph.evals.batch.workers import LocalPool


def test_a_job_that_prints_fails_or_dies_does_not_disturb_the_next():
    results = []
    with contextlib.closing(LocalPool(1)) as pool:
        for job in (print, int, partial(os.execl, "/bin/sh", "sh", "-c", "exit 7"), str):
            pool.submit(job, Path("run"))
            results.append(pool.take()[1])
    assert (results[0], results[3]) == (None, str(Path("run").absolute()))
    assert isinstance(results[1], RunError)
    assert "TypeError" in str(results[1])
    assert "its worker process ended" in str(results[2])


@pytest.fixture
def launcher(tmp_path):
    """A Python that starts the real one as its child, as `python.exe` in a Windows venv does."""
    script = tmp_path / "python"
    script.write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@"\nexit $?\n')
    script.chmod(0o755)
    return str(script)


@pytest.mark.ci
def test_a_worker_that_a_launcher_starts_does_its_jobs_and_knows_who_gave_them(launcher, monkeypatch):
    monkeypatch.setattr(sys, "executable", launcher)
    Path("job.py").write_text(
        "import os, sys, time\nfrom tickgraph.evals.batch.workers import parent_of_worker\ntime.sleep(0.5)\n"
        "open('found', 'w').write(repr([parent_of_worker(), os.getppid(), sys.stdin.read()]))\nraise ValueError('done')"
    )
    with contextlib.closing(LocalPool(1)) as pool:
        pool.submit(runpy.run_path, Path("job.py"))
        assert str(pool.take()[1]) == "ValueError: done"
    giver, parent, read = ast.literal_eval(Path("found").read_text())
    assert (giver, read) == (os.getpid(), "")
    assert parent != giver


@pytest.mark.ci
def test_a_busy_worker_behind_a_launcher_dies_with_its_parent(launcher):
    Path("busy.py").write_text(
        "import subprocess\ndef job(folder):\n    subprocess.run('echo busy >&2; sleep 100', shell=True)"
    )
    parent = f"""
import pathlib, sys, busy
from tickgraph.evals.batch.workers import LocalPool
sys.executable = {launcher!r}
pool = LocalPool(1)
pool.submit(busy.job, pathlib.Path("run"))
pool.take()
"""
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path.cwd()), os.environ["PYTHONPATH"]])}
    with subprocess.Popen([sys.executable, "-c", parent], stderr=subprocess.PIPE, env=env) as process:
        assert process.stderr.readline() == b"busy\n"
        process.kill()
        assert process.communicate(timeout=30)[1] == b""  # it ends only once the worker and its child have too
