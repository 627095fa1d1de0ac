"""Holds one scenario to every check, and reports how each went."""

import json
import os
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from ...checkpoints.errors import InputError
from ...checkpoints.folders import Progress, new_folder
from ...runtime.fault_plan import with_faults
from ...runtime.models.scripted import ScriptedServer
from ...runtime.settings.loading import load_scenario
from ..exam.catalogue import is_task
from ..exam.task_check import check_tasks
from .checks import CHECKS
from .results import CheckResult, Conformance
from .stand_in import reply_to
from .trial import BrokenContractError, NothingToCheckError, Trial

USUAL_TICKS = 10
_NO_KEY = "TICKGRAPH_NO_KEY"
"""A variable that is not set, so that the scripted server is sent none of the user's keys."""


def check(
    scenario: str | os.PathLike[str],
    *,
    ticks: int | None = None,
    overrides: Mapping[str, object] | None = None,
    seeds: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Conformance:
    """Try every command on a scenario of any workflow, with real kills. A failed check raises nothing.

    It plays about ten runs of `ticks` ticks, by default at most 10, and each makes the workflow's outside calls for
    real: point those at a test server with `overrides`. A scripted server on this machine stands in for every model.

    Given a task's name or file instead, it checks over `seeds` seeds that the reference scores at least 0.95, and each
    baseline at most 0.1.
    """
    if is_task(scenario):
        if ticks is not None or overrides:
            raise InputError("A task draws its own scenarios, so its check takes no --ticks or --set.")
        return check_tasks(scenario, seeds, _own_folder(Path(scenario).stem, out), progress)
    if seeds is not None:
        raise InputError("--seeds is for the check of a task. A scenario's checks all use its own seed.")
    loaded = with_faults(load_scenario(scenario, overrides), ())
    folder = _own_folder(loaded.name, out)
    results: list[CheckResult] = []
    with ScriptedServer(reply_to) as server:
        settings = {**(overrides or {}), "ticks": min(loaded.ticks, USUAL_TICKS) if ticks is None else ticks}
        settings |= {"faults": [], "budget": {}, "model.api_key_env": _NO_KEY}
        for alias in loaded.models:
            settings |= {f"models.{alias}.base_url": server.url, f"models.{alias}.api_key_env": _NO_KEY}
            settings[f"models.{alias}.name"] = "scripted"  # its own may name a provider with another protocol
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


def _own_folder(name: str, out: str | os.PathLike[str] | None) -> Path:
    folder = (new_folder(f"{name}-check") if out is None else Path(out)).absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. The checks need a folder of their own.")
    return folder


def _tried(check: Callable[[Trial], None], trial: Trial) -> CheckResult:
    about = {"name": check.__name__, "promise": str(check.__doc__)}
    try:
        check(trial)
    except NothingToCheckError as reason:
        return CheckResult(**about, result="skipped", detail=str(reason))
    except (BrokenContractError, OSError, subprocess.TimeoutExpired) as error:
        return CheckResult(**about, result="failed", detail=str(error))
    return CheckResult(**about, result="passed")
