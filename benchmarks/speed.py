"""The speed table: each figure beside its baseline and its target.

Name the parts to run, or none for all: python benchmarks/speed.py throughput startup
Whatever is compared takes turns, so that a change in the machine's load reaches both.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, median

from measure import measure, scenario

ROUNDS = 5
HERE = Path(__file__).parent
PAMS_PYTHON = HERE.parent / ".venv" / "pams" / "bin" / "python"
PAMS_ASKED = (1, 10, 100)
PAMS_WINDOWS = {"its samples' order lives": 200, "order lives as short as ours": 6}


def throughput() -> None:
    rounds = [(_textbook(), measure(1_000, 200), measure(10_000, 30)) for _ in range(ROUNDS)]
    baseline = median(rate for rate, *_ in rounds)
    print(f"textbook build, 1,000 agents: {baseline:,.0f} decisions per CPU-second")
    for place, agents, target in ((1, "1,000", 80), (2, "10,000", 120)):
        runs = [each[place] for each in rounds]
        rate, first = median(run.rate for run in runs), runs[0]
        print(f"{agents} agents: {rate:,.0f} = {rate / baseline:.0f} times (target {target})")
        print(f"  {first.ordering_share:.0%} of turns order; ", end="")
        print(f"{first.file_bytes / first.decisions:.0f} bytes per decision (target under 150)")


def pams() -> None:
    """PAMS is tried at each setting once. Then its best for each life of an order takes turns with us."""
    if not PAMS_PYTHON.exists():
        sys.exit("PAMS has no environment yet. Run: make benchmark")
    best = {
        name: (max(PAMS_ASKED, key=lambda asked: _pams(asked, window)), window) for name, window in PAMS_WINDOWS.items()
    }
    rounds = [(measure(1_000, 200).rate, {name: _pams(*best[name]) for name in best}) for _ in range(ROUNDS)]
    ours = median(rate for rate, _ in rounds)
    for name, (asked, _) in best.items():
        theirs = median(rates[name] for _, rates in rounds)
        print(f"PAMS with {name}, {asked} asked in a step: {theirs:,.0f}; ", end="")
        print(f"ours {ours:,.0f} = {ours / theirs:.1f} times (target 10)")


def overhead() -> None:
    rounds = [(_printed(sys.executable, HERE / "empty_graph.py", 400), measure(100, 200)) for _ in range(ROUNDS)]
    empty, ours = median(seconds for seconds, _ in rounds), median(run.tick_seconds for _, run in rounds)
    print(f"a tick of 100 agents: {ours * 1e3:.1f} ms; of the empty graph: {empty * 1e3:.1f} ms ", end="")
    print(f"= {ours / empty:.2f} times (target at most 2)")
    print(f"  {rounds[0][1].file_bytes / rounds[0][1].decisions:.0f} bytes per decision")


def scale() -> None:
    before, large, after = measure(10_000, 20), measure(100_000, 20), measure(10_000, 20)
    slowdown = mean([before.rate, after.rate]) / large.rate
    print(f"100,000 agents: {large.peak_bytes / 1e9:.2f} GB (target under 2); ", end="")
    print(f"a decision takes {slowdown:.2f} times as long as at 10,000 (target at most 1.5)")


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
        print(f"= {longer / short:.2f} times (target at most 1.3)")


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
        print(f"tickgraph {name}: {taken:.2f} s = {taken / baseline:.2f} times (target under 0.33)")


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


PARTS = {part.__name__: part for part in (throughput, pams, overhead, scale, length, startup)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no part {min(unknown)!r}. Choose from: {', '.join(PARTS)}.")
    sys.stdout.reconfigure(line_buffering=True)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
