"""What every workflow gets from the commands. Each check's docstring is its line in the report."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin
from urllib.request import ProxyHandler, build_opener

from ...runtime.approvals import EFFECT
from .trial import KILLED, NothingToCheckError, Trial, expect

WAITING = 3
MOST_ANSWERS = 3
MOST_RESENT = 50


def run(trial: Trial) -> None:
    """Two runs of the same scenario end with the same digest."""
    expect(trial.reference["status"] in ("completed", "stopped"), f"the run is {trial.reference['status']}")
    trial.expect_same_end(trial.run("again"), "A second run")


def status(trial: Trial) -> None:
    """`status` and `list` show the run with its workflow and its measures."""
    shown = trial.command("status", trial.whole)
    expect(not shown["warnings"], " ".join(shown["warnings"]))
    listed = [each for each in trial.command("list", trial.folder)["runs"] if each["run"] == shown["run"]]
    for each in (shown, *listed):
        expect(all(each[key] == trial.reference[key] for key in ("workflow", "measures", "digest")), "they disagree")
    expect(listed, "`list` leaves the run out")


def verify(trial: Trial) -> None:
    """`verify` replays the run offline to the same ledger, trace and artifacts."""
    result = trial.command("verify", trial.whole, exits=(0, 1))
    expect(result.get("ok"), "; ".join(result.get("problems") or [result.get("error", "")]))


def evaluate(trial: Trial) -> None:
    """`eval` scores every turn."""
    scores = trial.command("eval", trial.whole)
    if not (turns := trial.reference["decisions"]):
        raise NothingToCheckError("no agent takes a turn")
    scored = sum(part["turns"] for part in (scores["rule"], scores["model"]) if part)
    expect(scored == turns, f"it scores {scored} of {turns} turns")


def approve(trial: Trial) -> None:
    """A question makes the run wait, and `approve` takes it on from another process."""
    if not trial.rows(trial.whole.name, "select 1 from approvals"):
        raise NothingToCheckError("nothing is asked in these ticks")
    summary = trial.run("asking", approve="pause", exits=(WAITING,))
    for _ in range(MOST_ANSWERS):
        if summary["pending"]:
            summary = trial.command("approve", summary["run"], "--approve", "pause", exits=(0, WAITING))
    trial.expect_same_end(trial.command("resume", summary["run"], "--approve", "all"), "A run that waited")


def resume(trial: Trial) -> None:
    """After a SIGKILL at each node and at the commit, and a crash, `resume` reaches the same end."""
    firsts = _first_visits(trial)
    faults = [f"kill:{point}@{tick}" for point, tick in {**firsts, "commit": 1, "artifacts": 1}.items()]
    flags = [flag for fault in [*faults, f"crash:{[*firsts][-1]}@1"] for flag in ("--fault", fault)]
    summary, kills, answers = trial.run("killed", *flags, exits=(0, KILLED)), 0, 0
    while not summary or summary["pending"]:
        if summary:  # a kill in one node has cut off an outside call of another, and the server is a test's
            expect(summary["pending"]["kind"] == EFFECT, f"it waits at: {summary['pending']['summary']}")
            expect((answers := answers + 1) <= MOST_RESENT, "it keeps asking whether to send an outside call again")
        else:
            expect((kills := kills + 1) <= len(faults), "it was killed more often than it was told to be")
        arguments = ("approve" if summary else "resume", trial.folder / "killed", "--approve", "all")
        summary = trial.command(*arguments, exits=(0, KILLED, WAITING))
    expect(kills == len(faults), f"only {kills} of {len(faults)} kills struck")
    trial.expect_same_end(summary, "A run that was killed")
    calls = "select tick, name, arguments from effects order by 1, 2, 3"
    expect(trial.rows("killed", calls) == trial.rows(trial.whole.name, calls), "its outside calls are not the same")


def fork(trial: Trial) -> None:
    """An unchanged `fork` makes no outside call again, and `compare` finds no difference."""
    at = trial.reference["ticks"] // 2
    child = trial.command("fork", trial.whole, "--at", at, "--out", trial.folder / "fork")
    trial.expect_same_end(child, "The fork")
    expect(not trial.rows("fork", "select 1 from effects where not inherited"), "the fork made an outside call")
    expect(trial.command("compare", trial.whole, child["run"])["first_different_tick"] is None, "`compare` differs")


def sweep(trial: Trial) -> None:
    """`sweep` plays two seeds, and the second is another run."""
    result = trial.command("sweep", *trial.launch, "--seeds", 2, "--out", trial.folder / "sweep")
    expect((result["status"], len(result["runs"])) == ("completed", 2), f"it is {result['status']}")
    seeds = [each["seed"] for each in trial.command("list", trial.folder / "sweep")["runs"]]
    expect(sorted(seeds) == [1, 2], f"its runs have the seeds {seeds}")


def journal(trial: Trial) -> None:
    """Model calls are journalled, a budget stops them until a person raises it, and `verify` needs no model."""
    start = ("run", *trial.scenario, *trial.model, "--approve", "all", "--out")
    free = trial.command(*start, trial.folder / "model", exits=(0, 2))
    if "error" in free and not free.get("run"):
        raise NothingToCheckError(free["error"])
    if free["model"]["calls"] < 2:
        raise NothingToCheckError("a model is asked once at most")
    capped = trial.command(*start, trial.folder / "budget", "--set", "budget.calls=1", exits=(WAITING,))
    expect((capped["pending"]["kind"], capped["model"]["attempts"]) == ("budget", 1), "the budget was not kept")
    raised = trial.command("approve", capped["run"], "--set", "limit=1000000", "--approve", "all")
    expect(raised["digest"] == free["digest"], "waiting at the budget changed the run")
    expect(raised["model"]["calls"] == free["model"]["calls"], "a reply was paid for twice")
    trial.command("verify", capped["run"])


def report(trial: Trial) -> None:
    """`report` writes a page of the run."""
    trial.command("report", trial.whole, "--out", page := trial.folder / "report.html")
    expect(trial.reference["digest"][:12] in page.read_text(encoding="utf-8"), "the page lacks the run's digest")


def view(trial: Trial) -> None:
    """`view` serves the run, a tick, a turn, the violations and the approvals."""
    turns = trial.rows(trial.whole.name, "select tick, actor from trace order by tick, actor limit 1")
    pages = ["", "/ticks/1", "/violations", "/approvals", *(f"/ticks/{t}/turns/{quote(actor)}" for t, actor in turns)]
    with trial.start("view", trial.folder, "--port", 0, "--no-browser") as server:
        try:
            address = server.stdout.readline().strip() if server.stdout else ""
            expect(address, "it printed no address")
            for page in pages:
                with build_opener(ProxyHandler({})).open(urljoin(address, f"/runs/whole{page}"), timeout=60) as reply:
                    expect(b"whole" in reply.read(), f"the page /runs/whole{page} does not name the run")
        finally:
            server.kill()


def tracing(trial: Trial) -> None:
    """With tracing on, each node's span goes to LangSmith's address, here a stand-in on this machine."""
    with _receiving() as (address, received):
        variables = {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": address, "LANGSMITH_API_KEY": "none"}
        trial.expect_same_end(trial.run("traced", variables=variables), "A traced run")
    for node in _first_visits(trial):
        expect(any(f'"name":"{node}"'.encode() in body for body in received), f"no span of the node {node} arrived")


CHECKS: list[Callable[[Trial], None]] = [
    *(run, status, verify, evaluate, approve, resume),
    *(fork, sweep, journal, report, view, tracing),
]


def _first_visits(trial: Trial) -> dict[str, int]:
    """Return the first tick in which the reference run visits each node."""
    firsts: dict[str, int] = {}
    for tick, path in trial.rows(Path(trial.whole).name, "select tick, path from ticks order by tick"):
        firsts |= {node: tick for node, *_ in json.loads(path) if node not in firsts}
    return firsts


@contextlib.contextmanager
def _receiving() -> Iterator[tuple[str, list[bytes]]]:
    """Yield the address of a server that accepts anything, and the bodies that it is sent."""
    received: list[bytes] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            received.append(self.rfile.read(int(self.headers["Content-Length"] or 0)))
            self.send_response(200)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

        do_POST = do_PATCH = do_GET  # noqa: N815

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()
