"""Runs the real command line on one scenario, each command in a process of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...checkpoints.runfile import reading

PATIENCE = 600
"""Seconds that one command may take."""
KILLED = -9
_TRACING = ("LANGSMITH_", "LANGCHAIN_", "OTEL_")


class BrokenContractError(Exception):
    """A command did not do what the manual promises."""


class NothingToCheckError(Exception):
    """The scenario gives a check nothing to work on."""


def expect(holds: object, otherwise: str) -> None:
    """Fail the check with the words `otherwise`, unless something `holds`."""
    if not holds:
        raise BrokenContractError(otherwise)


@dataclass
class Trial:
    """A scenario under test, and the folder for its runs."""

    folder: Path
    scenario: Sequence[str]
    """Its name or file, with the flags that set its keys."""
    model: Sequence[str]
    """The flags that seat the scripted server as its model."""
    needs_model: bool

    @cached_property
    def reference(self) -> dict[str, Any]:
        """The summary of the run `whole`, which is never interrupted and has everything approved."""
        return self.run("whole")

    @property
    def whole(self) -> Path:
        """The folder of the reference run."""
        return Path(self.reference["run"])

    @property
    def launch(self) -> list[str]:
        """What follows `run` or `sweep`."""
        return [*self.scenario, *(self.model if self.needs_model else ())]

    def run(self, name: str, *flags: object, approve: str = "all", **options: Any) -> dict[str, Any]:
        """Start a run in a folder of this name, and return its JSON."""
        return self.command("run", *self.launch, "--out", self.folder / name, "--approve", approve, *flags, **options)

    def command(
        self, *arguments: object, exits: Collection[int] = (0,), variables: Mapping[str, str] | None = None
    ) -> dict[str, Any]:
        """Return a command's JSON, which is empty if it was killed. Any exit code but `exits` fails the check."""
        with self.start(*arguments, "--json", variables=variables) as process:
            try:
                printed, complaints = process.communicate(timeout=PATIENCE)
            finally:
                process.kill()
        said = complaints.rpartition("Error: ")[2] if "Error: " in complaints else printed or complaints
        expect(
            process.returncode in exits, f"`{arguments[0]}` exited with {process.returncode}: {said.strip()[-1000:]}"
        )
        try:
            return {} if process.returncode == KILLED else dict(json.loads(printed))
        except ValueError:
            raise BrokenContractError(f"`{arguments[0]} --json` printed more than JSON: {printed[:200]!r}") from None

    def start(self, *arguments: object, variables: Mapping[str, str] | None = None) -> subprocess.Popen[str]:
        """Start a command with tracing off."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith(_TRACING)}
        environment |= {"LANGSMITH_TRACING": "false", "OTEL_SDK_DISABLED": "true"}  # whatever `.env` says
        return subprocess.Popen(
            [sys.executable, "-m", "tickgraph", *map(str, arguments)],
            env={**environment, **(variables or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )

    def rows(self, name: str, query: str) -> list[Any]:
        """Return the rows of a query on the run of this name."""
        with reading(self.folder / name) as file:
            return file.rows(query)

    def expect_same_end(self, run: Mapping[str, Any], what: str) -> None:
        """Fail unless a run has ended as the reference did."""
        expect(
            (run["status"], run["digest"]) == (self.reference["status"], self.reference["digest"]),
            f"{what} did not end as the uninterrupted run did. See: tickgraph compare {self.whole} {run['run']}",
        )
