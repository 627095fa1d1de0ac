"""A tool: one implementation, written for a batch of calls. A single agent's call is a batch of one."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

_LENIENT = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class Outcome(StrEnum):
    """How the gateway or the tool answered one call."""

    OK = "ok"
    INVALID = "invalid"
    """No such tool, or arguments that make no sense."""
    REFUSED = "refused"
    """Well formed, but not possible as things stand."""
    UNAUTHORIZED = "unauthorized"
    """A real tool that this role does not have."""
    FORBIDDEN = "forbidden"
    LATE = "late"
    """Made after the turn had ended."""
    OWN = "own"
    """A call of the agent's own tool, which was only seen. Nothing here checked it, ran it or could stop it."""


class Refused(Exception):  # noqa: N818 - it is an answer, and no error
    """Raised by a plain tool or an effect to turn a call down. Its message is the reason that the agent is given."""


class Forbidden(Refused):
    """Raised by a plain tool for a call that its arguments or the moment make a violation, and that is scored so."""


@dataclass
class Result:
    """What a tool returns. Its fields are columns (see `columns.py`), unless `columns` says otherwise."""

    def columns(self) -> Mapping[str, Any]:
        """Return what the trace records and a model is shown, by name."""
        return vars(self)


@dataclass
class Call:
    """Validated arguments with one entry per row. An agent may have several rows."""

    members: NDArray[np.int64]
    """For each row, which of the turn's agents makes it."""
    arguments: dict[str, list[Any]]
    refusals: dict[int, tuple[Outcome, str]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> list[Any]:
        return self.arguments[name]

    @property
    def ok(self) -> NDArray[np.bool_]:
        """Return, for each row, whether it has not been refused."""
        ok = np.ones(len(self.members), dtype=np.bool_)
        if self.refusals:
            ok[list(self.refusals)] = False
        return ok

    def refuse(self, row: int, outcome: Outcome, reason: str) -> None:
        """Turn down one row, with the reason that its agent is given. A row's first refusal stands."""
        self.refusals.setdefault(row, (outcome, reason))


class NoArguments(BaseModel):
    pass


ScopeT = TypeVar("ScopeT")
ResultT = TypeVar("ResultT", bound=Result)


@dataclass(frozen=True)
class Tool(Generic[ScopeT, ResultT]):
    """A function that agents call through the gateway, with what a model is told of it. `tool` makes one."""

    name: str
    description: str
    arguments: type[BaseModel]
    """One agent's arguments. They are validated field by field; checks across fields belong in `run`."""
    run: Callable[[ScopeT, Call], ResultT]
    ends_turn: bool = False
    reads: bool = False
    """Whether it only reads and needs no argument, so that it is called for a model in `decide` mode."""

    @property
    def required(self) -> list[str]:
        """Return the names of the arguments that have no default."""
        return [name for name, spec in self.arguments.model_fields.items() if spec.is_required()]

    def validate(self, arguments: Mapping[str, object], rows: int) -> tuple[dict[str, list[Any]], dict[int, str]]:
        """Return the arguments as columns of `rows` entries, and what is wrong with each row at fault."""
        fields = self._fields
        if unknown := [name for name in arguments if name not in fields]:
            takes = ", ".join(fields) or "no arguments"
            return {}, dict.fromkeys(range(rows), f"unknown argument {unknown[0]!r:.40}; {self.name} takes {takes}")
        columns: dict[str, list[Any]] = {}
        problems: dict[int, str] = {}
        for name, (spec, check) in fields.items():
            value = arguments.get(name)
            if value is None and not spec.is_required():
                columns[name] = [spec.get_default(call_default_factory=True)] * rows
            elif value is None or (isinstance(value, bool) and not _admits_bool(spec.annotation)):
                problem = "required" if value is None else "true or false is not accepted"
                problems |= dict.fromkeys(range(rows), f"{name}: {problem}")
            elif isinstance(value, np.ndarray):
                try:
                    columns[name] = check(value.tolist())
                except ValidationError as error:
                    problems |= {int(found["loc"][0]): f"{name}: {found['msg']}" for found in error.errors()}
            else:
                try:
                    columns[name] = check([value]) * rows
                except ValidationError as error:
                    problems |= dict.fromkeys(range(rows), f"{name}: {error.errors()[0]['msg']}")
        return columns, problems

    @cached_property
    def _fields(self) -> Mapping[str, tuple[FieldInfo, Callable[[list[Any]], list[Any]]]]:
        """Return each argument's declaration, and the function that validates a column of it."""
        fields = {}
        for name, spec in self.arguments.model_fields.items():
            kind: Any = Annotated[spec.annotation, *spec.metadata, None]
            fields[name] = spec, TypeAdapter(list[kind], config=_LENIENT).validator.validate_python
        return fields


def _admits_bool(kind: object) -> bool:
    """Pydantic would read true as the number 1."""
    return isinstance(kind, bool) or kind in (bool, Any, object) or any(map(_admits_bool, get_args(kind)))


def tool(
    arguments: type[BaseModel] = NoArguments, *, ends_turn: bool = False
) -> Callable[[Callable[[ScopeT, Call], ResultT]], Tool[ScopeT, ResultT]]:
    """Make a tool of a function. Its name and docstring are what a model is shown."""
    decorators = arguments.__pydantic_decorators__
    if skipped := [*decorators.field_validators, *decorators.model_validators]:
        raise TypeError(f"the validator {skipped[0]} would never run. Check that in the tool, with call.refuse")

    def define(run: Callable[[ScopeT, Call], ResultT]) -> Tool[ScopeT, ResultT]:
        return Tool(run.__name__, " ".join((inspect.getdoc(run) or "").split()), arguments, run, ends_turn)

    return define
