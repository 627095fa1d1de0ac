"""The first run's calls as a file, from which `--replay` plays the app again without making any."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from ...checkpoints.errors import InputError
from ...checkpoints.files import write_whole
from .events import Recorded
from .secrets import Redactor

RECORDING = "recording.json"
FORMAT = 1


class Recording(BaseModel):
    """It has no request's headers or body, and no known key or cookie."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    format: int = FORMAT
    thread: str
    seed: int
    calls: list[Recorded]


def write_recording(folder: Path, thread: str, seed: int, calls: Sequence[Recorded], redactor: Redactor) -> None:
    """Store the calls in a crash test's folder."""
    kept = [
        Recorded(
            replace(call.request, address=redactor.text(call.request.address)),
            call.reply and redactor.reply(call.reply),
        )
        for call in calls
    ]
    write_whole(folder / RECORDING, Recording(thread=thread, seed=seed, calls=kept).model_dump_json().encode())


def read_recording(folder: Path) -> Recording:
    """Return the recording in a crash test's folder, or raise `InputError`."""
    try:
        recording = Recording.model_validate_json((folder / RECORDING).read_bytes())
    except OSError:
        raise InputError(f"{folder} has no {RECORDING}. Name the folder of a crash test that was not --live.") from None
    except ValidationError:
        raise InputError(f"{folder / RECORDING} is damaged, or is a later version's. Record it again.") from None
    if recording.format > FORMAT:
        raise InputError(f"{folder / RECORDING} was written by a later version of tickgraph. Upgrade to use it.")
    return recording
