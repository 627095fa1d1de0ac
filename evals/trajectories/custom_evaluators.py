"""A user's own evaluators: any function that LangSmith would take, called here without LangSmith's overhead."""

import asyncio
import inspect
import math
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from langsmith import RunTree, tracing_context
from langsmith.schemas import Example

from ...checkpoints.errors import InputError
from ...runtime.code import Code
from ..evaluators import METRICS, Verdict
from .scores import Scores
from .turns import AgentTurn

_ARGUMENTS: dict[str, Callable[[AgentTurn], object]] = {
    "inputs": lambda case: case.inputs,
    "outputs": lambda case: case.outputs,
    "reference_outputs": lambda case: case.reference_outputs,
    "run": lambda case: RunTree(name=case.agent, inputs=case.inputs, outputs=case.outputs),
    "example": lambda case: Example(id=uuid.uuid4(), inputs=case.inputs, outputs=case.reference_outputs),
}


class CustomEvaluator:
    """A user's function. Called with a turn, it returns verdicts, or raises an `InputError` that names it."""

    def __init__(self, source: str | Callable[..., object]) -> None:
        """Take a function, or load one from `FILE.py:NAME`."""
        self._code: Code | None = None
        if isinstance(source, str):
            self._code, self.name, self.function = _loaded(source)
        elif callable(source):
            self.name, self.function = getattr(source, "__name__", type(source).__name__), source
        else:
            raise InputError(f"An evaluator is a function or FILE.py:NAME, not {source!r:.40}.")
        parameters = inspect.signature(self.function).parameters
        self._takes = [name for name in parameters if name in _ARGUMENTS]
        needed = [n for n, p in parameters.items() if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
        if not self._takes or set(needed) - set(self._takes):
            raise InputError(
                f"The evaluator {self.name} takes ({', '.join(parameters)}). "
                f"Name its arguments from: {', '.join(_ARGUMENTS)}."
            )

    def __call__(self, case: AgentTurn) -> list[Verdict]:
        try:
            with tracing_context(enabled=False):
                result = self.function(**{name: _ARGUMENTS[name](case) for name in self._takes})
                if inspect.iscoroutine(result):
                    with ThreadPoolExecutor(1) as apart:  # a notebook's own loop is running in this thread
                        result = apart.submit(asyncio.run, result).result()
            return list(self._verdicts(result))
        except (Exception, SystemExit) as error:
            cause = self._code.describe(error) if self._code else f"{type(error).__name__}: {error}"
            raise InputError(f"The evaluator {self.name} failed on {case.agent}, tick {case.tick}. {cause}") from error

    def _verdicts(self, result: Any) -> Iterator[Verdict]:
        result = result.get("results", result) if isinstance(result, Mapping) else result
        for each in result if isinstance(result, list) else [result]:
            fields = each if isinstance(each, Mapping) else vars(each) if hasattr(each, "score") else {"score": each}
            key, score = str(fields.get("key") or self.name), fields.get("score", fields)
            if key in METRICS or key in Scores.model_fields:
                raise ValueError(f"the name {key} is built in; give its result another key")
            if score is not None and not (isinstance(score, Real | np.bool_) and math.isfinite(score)):
                raise ValueError(f"it returned {each!r:.60}; return a bool, a number, None, or a dict with a 'score'")
            score = None if score is None else float(score)
            parts: dict[str, float] = {"numerator": score or 0, "denominator": score is not None}
            if parts.keys() <= (given := fields.get("metadata") or {}).keys():
                parts = {name: float(given[name]) for name in parts}
            yield Verdict(key=key, score=score, comment=str(fields.get("comment") or ""), metadata=parts)


def _loaded(source: str) -> tuple[Code, str, Callable[..., object]]:
    file, _, name = source.rpartition(":")
    if not (file and name.isidentifier()):
        raise InputError(f"Name an evaluator by its file and function, such as checks.py:is_brief, not {source!r:.80}.")
    code = Code.read(Path(file))
    names = vars(code.module())
    if not callable(names.get(name)):
        defined = [key for key, value in names.items() if getattr(value, "__module__", "") == names["__name__"]]
        raise InputError(f"{file} has no function {name!r}. It defines: {', '.join(defined) or 'none'}.")
    return code, name, names[name]
