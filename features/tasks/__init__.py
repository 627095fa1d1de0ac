"""The exam's tasks for the market, with the counterparties and the tools that they need.

Each task is one file in `bundled/`. `market_task.py` has all that a task of your own imports.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from ...scenarios.feature import Feature

if TYPE_CHECKING:
    from ...runtime.task import Task
    from ...runtime.tool import Tool
    from ...scenarios.schema import MarketScenario


class TasksFeature(Feature):
    """Adds seven tasks, the kinds `dealer`, `messenger` and `baseline`, and the keys `timeouts` and `tips`."""

    trader_modules = (f"{__name__}.counterparties", f"{__name__}.baseline_seat")
    tool_keys = ("tips",)
    passive_tools = decide_reads = ("read_tips",)
    decide_calls = ("check_tip",)

    def scenario_keys(self) -> type[BaseModel]:
        from .settings import TaskKeys

        return TaskKeys

    def is_used(self, scenario: "MarketScenario") -> bool:
        return any(getattr(scenario, key, None) for key in ("timeouts", "tips"))

    def tools(self, scenario: "MarketScenario") -> "Sequence[Tool[Any, Any]]":
        from .settings import keys_of
        from .timeouts import ORDER_TOOLS
        from .tips import check_tip, read_tips

        keys = keys_of(scenario)
        return [*(ORDER_TOOLS if keys.timeouts else ()), *((read_tips, check_tip) if keys.tips else ())]

    def tasks(self) -> "Sequence[Task]":
        from .bundled import TASKS

        return TASKS
