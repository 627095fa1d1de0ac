"""What holds for every feature, and for a copy of tickgraph that has none."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import tickgraph
from support.features import has
from support.runs import PATIENCE, shock, tiny
from tickgraph.scenarios.feature import features

WITHOUT_FEATURES = """
import tickgraph, tickgraph.features
tickgraph.features.REGISTERED.clear()
for attempt in {attempts!r}:
    try:
        print(eval(attempt))
    except tickgraph.InputError as error:
        print(error)
"""


def without_features(*attempts):
    """What each expression gives, or why it is refused, in a process that has no feature registered."""
    command = [sys.executable, "-c", WITHOUT_FEATURES.format(attempts=attempts)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("feature", features(), ids=lambda feature: feature.folder.name)
def test_no_feature_imports_another(feature):
    imported = set()
    for file in feature.folder.rglob("*.py"):
        package = ".".join(["tickgraph.features", *file.relative_to(feature.folder.parent).parent.parts])
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                imported |= {f"{module}.{alias.name}" for alias in node.names}
    assert {name.split(".")[2] for name in imported if name.startswith("tickgraph.features.")} == {feature.folder.name}


@pytest.mark.ci
def test_a_run_that_used_no_feature_outlasts_them_all():
    scenario = tiny(events=[shock(3)])
    digest = tickgraph.run(scenario, out="whole", approve="all").digest
    tickgraph.run(scenario, out="waiting")
    tickgraph.fork("whole", at=4, overrides={"traders.0.activity": 0.5}, out="fork")

    assert without_features(
        "tickgraph.approve('waiting').digest",
        "tickgraph.fork('whole', at=4).digest",
        f"tickgraph.run({scenario | {'messages': False}}, approve='all').digest",
        "tickgraph.verify('whole').problems + tickgraph.verify('fork').problems",
    ) == [digest, digest, digest, "[]"]


@pytest.mark.ci
def test_whatever_uses_a_feature_that_is_gone_is_refused_with_the_cause():
    uses = {
        "messages": (tiny(ticks=1, messages=True), "sets `messages`, whose feature is not registered"),
        "surveillance": (tiny(ticks=1, surveillance=True), "sets `surveillance`, whose feature is not registered"),
        "committee": (tiny(ticks=1, traders=[{"kind": "committee"}]), "needs that feature to be registered"),
    }
    stored = {
        name: cause for name, (scenario, cause) in uses.items() if has(name) and tickgraph.run(scenario, out=name)
    }
    new, misspelt, *refusals = without_features(
        f"tickgraph.run({tiny(messages=True)})",
        f"tickgraph.run({tiny(mesages=False)})",
        *(f"tickgraph.fork({name!r}, at=0)" for name in stored),
    )
    assert ("is not registered" in new, "unknown key" in misspelt, Path("runs").exists()) == (True, True, False)
    assert all(cause in refusal for cause, refusal in zip(stored.values(), refusals, strict=True)), refusals
