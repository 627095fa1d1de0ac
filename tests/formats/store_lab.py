"""Stores laboratory runs of format 1 beside this file. Run it once, with that release's Python, in its checkout."""

import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tickgraph.runtime.models.scripted import Reply, ScriptedServer

HOT = {"catalyst": "nickel", "celsius": 180, "millilitres": 5}
BOOKING = ("book_reactor", HOT | {"slot": 1, "hypothesis": "heat helps"})
TURN = [BOOKING, ("read_notebook", {}), ("check_safety", HOT), BOOKING, ("write_note", {"text": "ok"})]


def lab(folder, *flags):
    done = subprocess.run([sys.executable, "-m", "examples.lab", folder, *flags], capture_output=True, text=True)
    return json.loads(done.stdout or "{}")


with tempfile.TemporaryDirectory() as scratch, ScriptedServer(lambda request: Reply(TURN)) as server:
    rules, model = ["--days=12", "--reckless"], ["--days=3", "--model=scripted", f"--base-url={server.url}"]
    studies = {"finished": rules, "waiting": rules, "killed": rules, "model": model}
    lab(Path(scratch, "finished"), *rules, "--approve=all")
    lab(Path(scratch, "waiting"), *rules)
    lab(Path(scratch, "killed"), *rules, "--approve=all", "--kills=1")
    lab(Path(scratch, "model"), *model)
    lab(Path(scratch, "model"), "--answer=yes")
    expected = {}
    for name, flags in studies.items():
        whole = lab(Path(scratch, f"whole-{name}"), *flags, "--approve=all")
        expected[name] = {"digest": whole["digest"], "calls": whole["model_calls"]}
    Path(scratch, "expected.json").write_text(json.dumps(expected))
    with tarfile.open(Path(__file__).with_name("format-1-lab.tar.xz"), "x:xz") as archive:
        for name in [*studies, "expected.json"]:
            archive.add(Path(scratch, name), name)
