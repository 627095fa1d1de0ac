"""Holds one scenario to every check, and reports how each went."""

import json
import os
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, computed_field

from ...checkpoints.errors import InputError
from ...checkpoints.folders import Progress, new_folder
from ...runtime.fault_plan import with_faults
from ...runtime.models.scripted import ScriptedServer
from ...runtime.settings.loading import load_scenario
from .checks import CHECKS
from .stand_in import reply_to
from .trial import BrokenContractError, NothingToCheckError, Trial

USUAL_TICKS = 10
_NO_KEY = "TICKGRAPH_NO_KEY"
"""A variable that is not set, so that the scripted server is sent none of the user's keys."""


class CheckResult(BaseModel):
    """How one check went. `detail` says why it failed, or why it was skipped."""

    name: str
    promise: str
    result: Literal["passed", "failed", "skipped"]
    detail: str = ""


class Conformance(BaseModel):
    """How a workflow keeps the contract. `folder` holds the runs that the checks made."""

    workflow: str
    folder: str
    checks: list[CheckResult]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        """Whether no check has failed."""
        return all(each.result != "failed" for each in self.checks)


def check(
    scenario: str | os.PathLike[str],
    *,
    ticks: int | None = None,
    overrides: Mapping[str, object] | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Conformance:
    """Try every command on a scenario of any workflow, with real kills. A failed check raises nothing.

    It plays about ten runs of `ticks` ticks, by default at most 10, and each makes the workflow's outside calls for
    real: point those at a test server with `overrides`. A scripted server on this machine stands in for every model.
    """
    loaded = with_faults(load_scenario(scenario, overrides), ())
    folder = (new_folder(f"{loaded.name}-check") if out is None else Path(out)).absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. The checks need a folder of their own.")
    results: list[CheckResult] = []
    with ScriptedServer(reply_to) as server:
        settings = {**(overrides or {}), "ticks": min(loaded.ticks, USUAL_TICKS) if ticks is None else ticks}
        settings |= {"faults": [], "budget": {}, "model.api_key_env": _NO_KEY}
        for alias in loaded.models:
            settings |= {f"models.{alias}.base_url": server.url, f"models.{alias}.api_key_env": _NO_KEY}
        load_scenario(scenario, settings)  # a bad --ticks is bad input, and no failed check
        flags = [flag for key, value in settings.items() for flag in ("--set", f"{key}={json.dumps(value)}")]
        model = ["--model", "scripted", "--base-url", server.url]
        trial = Trial(folder, [os.fspath(scenario), *flags], model, "default" in loaded.models_named().values())
        for each in CHECKS:
            if progress:
                progress(folder, len(results), len(CHECKS))
            results.append(_tried(each, trial))
            if "reference" not in vars(trial):  # the first run has failed, and every other check needs it
                break
    return Conformance(workflow=loaded.workflow, folder=str(folder), checks=results)


def _tried(check: Callable[[Trial], None], trial: Trial) -> CheckResult:
    about = {"name": check.__name__, "promise": str(check.__doc__)}
    try:
        check(trial)
    except NothingToCheckError as reason:
        return CheckResult(**about, result="skipped", detail=str(reason))
    except (BrokenContractError, OSError, subprocess.TimeoutExpired) as error:
        return CheckResult(**about, result="failed", detail=str(error))
    return CheckResult(**about, result="passed")
