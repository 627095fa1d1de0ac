"""Stores finished, waiting and killed runs of whichever tickgraph runs it, with the digest that each must reach.

PYTHONPATH=tests python tests/formats/store_states.py ARCHIVE.tar.xz
"""

import json
import os
import sys
import tarfile
import tempfile
from pathlib import Path

import tickgraph
from support.runs import cli, saved
from support.stored import STATES, stateless
from tickgraph.runtime.models.scripted import ScriptedServer

archive = Path(sys.argv[1]).absolute()
with (
    tempfile.TemporaryDirectory() as scratch,
    ScriptedServer(stateless) as server,
    tarfile.open(archive, "x:xz") as tar,
):
    os.chdir(scratch)
    expected = {}
    for name, (scenario, flags) in STATES.items():
        whole = tickgraph.run(scenario | {"budget": {}}, base_url=server.url, approve="all")
        cli("run", saved(scenario), "--out", name, "--base-url", server.url, *flags)
        expected[name] = {"digest": whole.digest, "calls": whole.model.calls}
        for path in sorted(Path(name).iterdir()):
            tar.add(path)
    tickgraph.sweep(STATES["model-waiting"][0], seeds=1, approve="pause", base_url=server.url)
    tar.add(next(Path("runs").glob("sweep-*")))
    Path("expected.json").write_text(json.dumps(expected), encoding="utf-8")
    tar.add("expected.json")
