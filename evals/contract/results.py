"""What `tickgraph check` found."""

from typing import Literal

from pydantic import BaseModel, computed_field


class CheckResult(BaseModel):
    """How one check went. `detail` says why it failed or was skipped, or what it measured."""

    name: str
    promise: str
    result: Literal["passed", "failed", "skipped"]
    detail: str = ""


class Conformance(BaseModel):
    """How a workflow or a task keeps its contract. `folder` holds the runs that the checks made."""

    workflow: str
    folder: str
    checks: list[CheckResult]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        """Whether no check has failed."""
        return all(each.result != "failed" for each in self.checks)
