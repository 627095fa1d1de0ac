"""The speed table: each figure beside its baseline.

Name the parts to run, or none for all: python benchmarks/speed.py throughput startup
Whatever is compared takes turns, so that a change in the machine's load reaches both.
"""

import resource
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from statistics import mean, median

from measure import measure, scenario

ROUNDS = 5
HERE = Path(__file__).parent
PAMS_PYTHON = HERE.parent / ".venv" / "pams" / "bin" / "python"
RELEASE_PYTHON = HERE.parent / ".venv" / "release" / "bin" / "python"
PAMS_ASKED = (1, 10, 100)
PAMS_ORDER_LIVES = (200, 6)
"""Those of its samples, and ones as short as ours."""


def release() -> None:
    for agents, ticks in ((100, 300), (1_000, 150), (10_000, 30)):
        rounds = [(measure(agents, ticks, python=RELEASE_PYTHON), measure(agents, ticks)) for _ in range(ROUNDS)]
        assert len({run.digest for each in rounds for run in each}) == 1, "the two versions played other markets"
        before, now = (median(run.tick_seconds for run in runs) * 1e3 for runs in zip(*rounds, strict=True))
        print(f"a tick of {agents:,} agents: {now:.1f} ms, against 0.1.0's {before:.1f} = {now / before:.2f} times")


def sweep() -> None:
    def seconds(python: object) -> float:
        with tempfile.TemporaryDirectory() as scratch:
            return _cpu([python, "-m", "tickgraph", "sweep", "normal", "--seeds", 50, "--ticks", 5], scratch)

    rounds = [(seconds(RELEASE_PYTHON), seconds(sys.executable)) for _ in range(ROUNDS)]
    before, now = map(median, zip(*rounds, strict=True))
    print(f"a sweep of 50 five-tick runs: {now:.1f} s, against 0.1.0's {before:.1f} = {now / before:.2f} times")


def throughput() -> None:
    rounds = [(_textbook(), measure(1_000, 200)) for _ in range(ROUNDS)]
    baseline, ours, run = median(rate for rate, _ in rounds), median(run.rate for _, run in rounds), rounds[0][1]
    print(f"decisions per CPU-second at 1,000 agents: {ours:,.0f}, ", end="")
    print(f"against the textbook build's {baseline:,.0f} = {ours / baseline:.0f} times")
    print(f"  {run.ordering_share:.0%} of turns order; {run.file_bytes / run.decisions:.0f} bytes per decision")


def pams() -> None:
    """PAMS is tried at each setting once. Then its best takes turns with us."""
    best = max(product(PAMS_ASKED, PAMS_ORDER_LIVES), key=lambda setting: _pams(*setting))
    rounds = [(measure(10_000, 30).rate, _pams(*best)) for _ in range(ROUNDS)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    print(f"at 10,000 agents: {ours:,.0f}, against PAMS's {theirs:,.0f} at {best} = {ours / theirs:.1f} times")


def scale() -> None:
    before, large, after = measure(10_000, 30), measure(1_000_000, 5), measure(10_000, 30)
    slowdown = mean([before.rate, after.rate]) / large.rate
    print(f"1,000,000 agents: {large.peak_bytes / 1e9:.2f} GB; {large.tick_seconds:.1f} s a tick; ", end="")
    print(f"a decision takes {slowdown:.2f} times as long as at 10,000")


def length() -> None:
    """Both files are too large for the check of every page, which would slow only the shorter run's resume."""
    before, long, after = (measure(1_000, ticks, resumed=True) for ticks in (400, 4_000, 400))
    for name, field, unit, factor in (
        ("time per tick", "tick_seconds", "ms", 1e3),
        ("peak memory", "peak_bytes", "MB", 1e-6),
        ("time to resume", "resume_seconds", "ms", 1e3),
    ):
        short, longer = mean(getattr(run, field) for run in (before, after)) * factor, getattr(long, field) * factor
        print(f"{name}: {short:.1f} {unit} at 400 ticks, {longer:.1f} at 4,000 ", end="")
        print(f"= {longer / short:.2f} times")


def startup() -> None:
    import tickgraph

    program = Path(sys.executable).with_name("tickgraph")
    commands = {"import": [sys.executable, "-c", "import langgraph.graph"]}
    commands |= {words: [program, *words.split()] for words in ("--help", "list", "status latest")}
    with tempfile.TemporaryDirectory() as scratch:
        for name in "abc":
            tickgraph.run(scenario(100, 20), out=Path(scratch, "runs", name))
        rounds = [{name: _cpu(command, scratch) for name, command in commands.items()} for _ in range(2 * ROUNDS)]
    seconds = {name: median(each[name] for each in rounds) for name in commands}
    baseline = seconds.pop("import")
    print(f"importing langgraph.graph: {baseline:.2f} s")
    for name, taken in seconds.items():
        print(f"tickgraph {name}: {taken:.2f} s = {taken / baseline:.2f} times")


def _textbook() -> float:
    with tempfile.TemporaryDirectory() as scratch:
        return _printed(sys.executable, HERE / "textbook.py", Path(scratch) / "textbook.db")


def _pams(asked: int, window: int) -> float:
    return _printed(PAMS_PYTHON, HERE / "pams_market.py", asked, window, 5_000)


def _printed(*command: object) -> float:
    return float(subprocess.check_output([str(word) for word in command]))


def _cpu(command: list[object], folder: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(word) for word in command], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


PARTS = {part.__name__: part for part in (release, sweep, throughput, pams, scale, length, startup)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no part {min(unknown)!r}. Choose from: {', '.join(PARTS)}.")
    if not (PAMS_PYTHON.exists() and RELEASE_PYTHON.exists()):
        sys.exit("The baselines have no environments yet. Run: make benchmark")
    sys.stdout.reconfigure(line_buffering=True)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
