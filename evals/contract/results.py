"""What `tickgraph check` found."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import computed_field

from ...runtime.reports.result import Part, Result
from ...runtime.reports.table import ResultTable


class CheckResult(Result):
    """How one check went. `detail` says why it failed or was skipped, or what it measured."""

    name: str
    promise: str
    result: Literal["passed", "failed", "skipped"]
    detail: str = ""

    def in_words(self) -> str:
        return f"{self.result}: {self.promise} {self.detail}".strip()


class Conformance(Result):
    """How a workflow or a task keeps its contract. `folder` holds the runs that the checks made."""

    workflow: str
    folder: str
    checks: list[CheckResult]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        """Whether no check has failed."""
        return all(each.result != "failed" for each in self.checks)

    def in_words(self) -> str:
        results = Counter(each.result for each in self.checks)
        return ", ".join([self.workflow, *(f"{number} {result}" for result, number in sorted(results.items()))])

    def in_detail(self) -> Sequence[Part]:
        rows = [[each.result, each.promise, each.detail] for each in self.checks]
        return [ResultTable(headers=["result", "promise", "detail"], rows=rows, words=3)]
