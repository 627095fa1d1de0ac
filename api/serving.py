"""Lets an MCP client take a seat."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tickgraph.checkpoints.errors import InputError
from tickgraph.checkpoints.runfile import FILE_NAME, reading
from tickgraph.evals.batch.plan_folder import folder_named_after
from tickgraph.inspection import status
from tickgraph.runtime import lifecycle
from tickgraph.runtime.access import Access, ModelChoice
from tickgraph.runtime.approvals import Approve, approver_for
from tickgraph.runtime.installed import workflow_named
from tickgraph.runtime.reports.summary import RunSummary
from tickgraph.runtime.seats.client_turn import Connection
from tickgraph.runtime.settings.changes import differences
from tickgraph.runtime.settings.scenario import Scenario


def mcp(
    scenario: str | os.PathLike[str] | Mapping[str, object],
    *,
    seed: int | None = None,
    ticks: int | None = None,
    overrides: Mapping[str, object] | None = None,
    out: str | os.PathLike[str] | None = None,
    approve: Approve = "pause",
    model: ModelChoice = None,
    base_url: str | None = None,
    trust: bool = False,
) -> RunSummary | None:
    """Serve MCP on standard input and output until the client goes away. The client takes the seat of `kind: mcp`.

    The run is begun at the client's first call. The same arguments find it again, and go on with it. `scenario` may
    also be the folder of such a run. All else is as for `run`. Returns where the run stands, or None if there is none.
    """
    from tickgraph.runtime.seats.client_server import serve_client

    given = {**(overrides or {}), **{key: n for key, n in (("seed", seed), ("ticks", ticks)) if n is not None}}
    access, approver = Access(model, base_url, trust=trust), approver_for(approve)
    if not isinstance(scenario, Mapping) and os.path.isfile(Path(scenario, FILE_NAME)):  # noqa: PTH113
        if given or out is not None:
            raise InputError(f"{scenario} is a run, whose settings and folder are fixed. To change them, fork it.")
        folder, settings = Path(scenario), _stored_scenario(Path(scenario), access)
    else:
        settings = lifecycle.load(scenario, given, access)
        folder = Path(out) if out is not None else folder_named_after(settings.name, json.dumps(_identity(settings)))
        _check_holds_no_other_run(folder, settings, access)
    if (tools := workflow_named(settings.workflow).client_tools(settings)) is None:
        raise InputError(f"{settings.name} has no seat for an MCP client. In a market, add a trader of `kind: mcp`.")

    def play(client: Connection) -> None:
        with lifecycle.open_or_create_run(folder, access, lambda: settings) as run:
            run.client = client
            lifecycle.play(run, approver, progress=None)

    serve_client(folder, tools, play)
    return status(folder) if (folder / FILE_NAME).exists() else None


def _stored_scenario(folder: Path, access: Access) -> Scenario:
    with reading(folder) as file:
        latest: Scenario = lifecycle.trusted_run(file, access, plays=True).latest
        return latest


def _check_holds_no_other_run(folder: Path, settings: Scenario, access: Access) -> None:
    if (folder / FILE_NAME).exists():
        for key, *_ in differences(_identity(_stored_scenario(folder, access)), _identity(settings)):
            raise InputError(f"{folder} holds a run that differs in {key}, and is never overwritten. Choose another.")


def _identity(settings: Scenario) -> dict[str, Any]:
    """Return what makes a run the same one. Its model's address may move."""
    return settings.model_dump(mode="json", exclude={"model": {"base_url"}})
