"""Installs the last commit as a user would, without extras, and tries it: python .ci/install_check.py PYTHON...

Each Python gets one clean environment from a wheel and one from a git URL. It needs git, uv and a package index.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]


def call(*command, code=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", **options)
    assert done.returncode == code, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def check_main_jobs(tickgraph):
    run = json.loads(call(tickgraph, "run", "demo", "--ticks", 5, "--json").stdout)
    assert (run["status"], run["ticks"]) == ("completed", 5)
    assert json.loads(call(tickgraph, "eval", "latest", "--json").stdout)["rule"]["turns"] > 0
    with subprocess.Popen(
        [tickgraph, "view", "--no-browser", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as view:
        try:
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
            assert Path(run["run"]).name in browser.open(view.stdout.readline().strip(), timeout=60).read().decode()
        finally:
            view.kill()
    call(tickgraph, "report", "latest")  # it needs the viewer's static files, and plotly's
    exam = call(tickgraph, "exam", "--baseline", "reference", "--seeds", 1, "--json")
    assert json.loads(exam.stdout)["score"] == 1
    check_crash_test(tickgraph)
    call(tickgraph, "new", "refunds")
    call(*UV, "pip", "install", "--python", "env", "./refunds")
    call(tickgraph, "run", "refunds", "--approve", "all")
    call(tickgraph, "run", "team", "--approve", "all", "--ticks", 8)
    return run["digest"]


def check_crash_test(tickgraph):
    shutil.copy(ROOT / "examples" / "crashtest" / "app.py", "app.py")
    Path("langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": {"desk": "./app.py:graph"}}))
    found = call(tickgraph, "crashtest", "desk", "--input", '{"ticket": 7}', "--answer", "true", "--json", code=1)
    assert [each["kind"] for each in json.loads(found.stdout)["findings"]] == ["repeated", "diverged"]


def check_missing_extras(tickgraph, url):
    sweep = [tickgraph, "sweep", "normal", "--ticks", 3, "--seeds", 4, "--workers", 1, "--vary", "traders.0.count=5,9"]
    with socket.create_server(("127.0.0.1", 0)) as collector:
        otel = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.getsockname()[1]}"}
        said = {
            "history": call(tickgraph, "prices", "sample", code=2),
            "cluster": call(tickgraph, "sweep", "normal", "--seeds", 1, "--cluster", "", code=2),
            "anthropic": call(tickgraph, "run", "llm-desk", "--model", "anthropic:m", code=2),
            "stats": call(*sweep, "--json"),
            "otel": call(tickgraph, "run", "normal", "--ticks", 1, env=otel),
        }
    for extra, done in said.items():
        assert f"pip install 'tickgraph[{extra}] @ {url}'" in done.stdout + done.stderr, f"{extra}: {done}"


def main(pythons):
    with tempfile.TemporaryDirectory(prefix="tickgraph-") as scratch:
        call("git", "clone", ROOT, clone := Path(scratch, "clone"))
        call(*UV, "build", "--wheel", "--out-dir", scratch, clone)
        sources = {"wheel": next(Path(scratch).glob("*.whl")).as_uri(), "git URL": f"git+{clone.as_uri()}"}
        for python in pythons:
            for source, url in sources.items():
                with contextlib.chdir(tempfile.mkdtemp(dir=scratch)):
                    call(*UV, "venv", "--no-python-downloads", "--python", python, "env")
                    call(*UV, "pip", "install", "--python", "env", f"tickgraph @ {url}")
                    digest = check_main_jobs("env/bin/tickgraph")
                    check_missing_extras("env/bin/tickgraph", url)
                print(f"{python}, from a {source}: works, with digest {digest[:16]}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [sys.executable])
