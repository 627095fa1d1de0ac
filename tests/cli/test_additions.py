"""What an installed workflow adds to the commands and functions, and what a broken one cannot break."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.features import has
from support.runs import cli

GOOD = '''
from pathlib import Path
from tickgraph.runtime.workflow import Workflow

Path("imported").touch()

def greet(name: str):
    """Say hello."""
    print("hello", name)

class Good(Workflow):
    def commands(self):
        return {"greet": "good:greet", "status": "good:greet", "prices": "good:greet", "lost": "good:nothing"}

    def functions(self):
        return {name: "good:greet" for name in ("greet", "run", "sweep", "viewer", "read_prices")} | {"lost": "no:one"}

class Failing(Workflow):
    def commands(self):
        raise RuntimeError

    functions = commands
'''


@pytest.fixture
def installed():
    """The environment of a process in which one sound workflow is installed, after two broken ones."""
    Path("site/good-1.dist-info").mkdir(parents=True)
    Path("site/good.py").write_text(GOOD)
    Path("site/good-1.dist-info/METADATA").write_text("Name: good\nVersion: 1\n")
    points = "[tickgraph.workflows]\nabsent = nowhere:Absent\nfailing = good:Failing\ngood = good:Good\n"
    Path("site/good-1.dist-info/entry_points.txt").write_text(points)
    return {"PYTHONPATH": os.pathsep.join([str(Path("site").absolute()), os.environ["PYTHONPATH"]])}


@pytest.mark.ci
def test_a_workflow_adds_commands_but_replaces_none_and_is_imported_only_for_its_own(installed):
    assert "There is no run" in cli("status", "latest", env=installed).err
    assert "price file" in cli("prices", "--help", env=installed).out
    assert not Path("imported").exists()

    assert cli("greet", "you", env=installed).out == "hello you\n"
    listed = [
        line.split()[0]
        for line in cli("--help", env=installed).out.partition("Commands:\n")[2].split("\n\n")[0].splitlines()
    ]
    added = ["prices", "oversight", "greet"] if has("committee") else ["prices", "greet"]
    assert (listed[-len(added) :], listed.count("status")) == (added, 1)
    lost = cli("lost", env=installed)
    assert (lost.code, "cannot be loaded from good:nothing" in lost.err) == (2, True)


@pytest.mark.ci
def test_a_workflow_adds_functions_but_replaces_none_and_is_imported_only_for_its_own(installed):
    code = """
import os, tickgraph
from tickgraph import read_prices, run, sweep, viewer
assert not os.path.exists("imported")
assert all(each.__module__.startswith("tickgraph.") for each in (read_prices, run, sweep))
assert viewer.__name__ == "tickgraph.viewer"
from tickgraph import *
assert {"greet", "read_prices", "run"} <= {*tickgraph.__all__} <= {*dir(tickgraph)}
assert "lost" not in tickgraph.__all__ and not hasattr(tickgraph, "lost")
greet(read_prices.__name__)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | installed, text=True)
    assert printed == "hello read_prices\n"
