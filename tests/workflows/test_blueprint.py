"""The package that `tickgraph new` writes."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tickgraph
from support.runs import KILLED, cli, cli_here, query


def test_it_is_short_and_imports_only_the_public_module_and_langgraph():
    files = [Path("desk", name) for name in cli_here("new", "desk", "--json").json["files"]]
    assert sum(len(file.read_text().splitlines()) for file in files) <= 160
    trees = [ast.parse(file.read_text()) for file in files if file.suffix == ".py"]
    imports = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = {getattr(node, "module", None) or node.names[0].name for node in imports}
    others = {name for name in modules if name.partition(".")[0] not in {*sys.stdlib_module_names, "langgraph"}}
    assert others == {"tickgraph.workflow"}


@pytest.mark.parametrize("name", ["demo", "lab", "json", "numpy", "class", "2fast", "a b", "../up", "x-", "x" * 41, ""])
def test_a_name_that_is_taken_or_no_name_is_refused_and_nothing_is_written(name):
    assert cli_here("new", name).code == 2
    assert list(Path().iterdir()) == []


def test_it_overwrites_nothing():
    Path("notes.txt").write_text("mine")
    assert "is not empty" in cli_here("new", "desk", "--out", ".").err
    assert [path.name for path in Path().iterdir()] == ["notes.txt"]


def test_installed_it_runs_waits_and_pays_only_what_was_approved(blueprint):
    waiting = tickgraph.run("refund-desk")
    run = tickgraph.approve(waiting, reject=True, approve="all")
    orders = [order for (order,) in query(run.run, 'select "order" from refunds')]
    assert (run.workflow, len(orders), len(list(Path("payments").iterdir()))) == ("refund-desk", 9, 9)
    assert waiting.pending.subject not in orders


@pytest.mark.ci
def test_its_own_test_passes(blueprint):
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=blueprint, env=os.environ).returncode == 0


@pytest.mark.ci
def test_with_a_sigkill_at_every_point_it_pays_each_refund_exactly_once(blueprint, bank):
    bank.deduplicates = True
    points = ["receive", "question", "decision", "approve", "read_claim", "tool", "refund", "intent", "effect", "clerk"]
    points += ["commit", "artifacts"]
    faults = [f"--fault=kill:{point}@{tick}" for tick in (1, 2) for point in points]
    settings = ["--ticks=3", "--set=ask_above=0", "--approve=all"]
    codes = [cli("run", "refund-desk", "--out=run", f"--set=bank={bank.url}", *settings, *faults).code]
    while codes[-1] == KILLED:
        codes.append(cli("resume", "run", "--approve=all").code)

    assert codes == [KILLED] * len(faults) + [0]
    ledger = [{"order": order, "cents": cents} for order, cents in query("run", 'select "order", cents from refunds')]
    assert (bank.payments, len(ledger)) == (ledger, 3)
    assert len(bank.requests) == 3 + 2, "only a kill between the bank's answer and its record sends a key again"
    assert tickgraph.status("run").digest == cli_here("run", "refund-desk", *settings, "--json").json["digest"]
    assert (tickgraph.verify("run").ok, tickgraph.fork("run", at=0).status, len(bank.requests)) == (
        True,
        "completed",
        5,
    )
