"""Stores a run of the current format version beside this file. One that is stored is never written again.

PYTHONPATH=tests python tests/formats/store_run.py
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import tickgraph
from support import stored
from tickgraph.checkpoints.formats import FORMAT_VERSION
from tickgraph.runtime.models.scripted import ScriptedServer

target = Path(__file__).with_name(f"format-{FORMAT_VERSION}.db.gz")
if target.exists():
    sys.exit(f"{target.name} exists, and later versions must open it as it is.")

with tempfile.TemporaryDirectory() as scratch, ScriptedServer(stored.script) as server:
    whole = tickgraph.run(stored.scenario(), out=Path(scratch, "whole"), base_url=server.url, approve="all")
    folder = Path(scratch, "waiting")
    tickgraph.run(stored.scenario(), out=folder, base_url=server.url)
    waiting = tickgraph.approve(folder, note="Go ahead", base_url=server.url)
    target.write_bytes(gzip.compress((folder / "run.db").read_bytes(), mtime=0))
    expected = {
        "digest": waiting.digest,
        "uninterrupted_digest": whole.digest,
        "contents": stored.contents(folder),
        "scores": stored.scores(folder),
    }
target.with_name(f"format-{FORMAT_VERSION}.json").write_text(json.dumps(expected, indent=2) + "\n", encoding="utf-8")
