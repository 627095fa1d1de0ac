"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..evals.exam import DEFAULT_SEEDS


class Mode(StrEnum):
    """The values of `--approve`."""

    ask = "ask"
    pause = "pause"
    all = "all"
    none = "none"


Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's folder, its name, or 'latest'.")]
Scenario = Annotated[str, typer.Argument(metavar="SCENARIO", help="A bundled scenario's name, or a YAML file.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Replace the scenario's seed.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Replace any key, such as traders.0.count.")
]
Ticks = Annotated[int | None, typer.Option(metavar="N", help="Replace the scenario's number of ticks.")]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Its folder. The default is one in runs/.")]
Approve = Annotated[
    Mode | None,
    typer.Option(
        "--approve",
        help="At an approval: ask here, pause and exit 3, or approve all or none by policy. "
        "The default is ask on a terminal, otherwise pause.",
    ),
]
ApproveMany = Annotated[
    Mode,
    typer.Option("--approve", help="At an approval: ask here, pause and exit 3, or approve all or none by policy."),
]
Budget = Annotated[
    list[str] | None, typer.Option(metavar="KEY=N", help="For all runs' models together: usd, tokens or calls.")
]
ExamSeeds = Annotated[int | None, typer.Option(metavar="N", help=f"Of each task. The default is {DEFAULT_SEEDS}.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Runs at once. The default is one for each core.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Play the runs on this Dask scheduler's workers.")]
Model = Annotated[
    str | None,
    typer.Option("--model", metavar="[PROVIDER:]NAME", help="The model for the seats, such as anthropic:NAME."),
]
BaseUrl = Annotated[
    str | None,
    typer.Option("--base-url", metavar="URL", help="The model's address. For a plain name, most end in /v1."),
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Agree to the stored code and the keys' destinations that a file chooses.")
]
ModelKeys = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A key of the model, such as model.mode.")
]
Symbol = Annotated[str | None, typer.Option(metavar="NAME", help="Only this one of the file's series.")]
Column = Annotated[str | None, typer.Option(metavar="NAME", help="The price column's heading, or its number from 1.")]
DateOrder = Annotated[Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="For dates like 01/02/2024.")]
Decimal = Annotated[Literal["point", "comma"] | None, typer.Option(help="For numbers like 1,234.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object; progress goes to standard error.")]
Debug = Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")]
