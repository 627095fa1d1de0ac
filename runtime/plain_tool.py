"""A tool for one agent, written as a plain function with plain arguments."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints, overload

from pydantic import create_model

from .asynchronous import completed
from .plain_data import plain_data
from .tool import Call, Forbidden, Outcome, Refused, Result, Tool
from .visit import current_visit


@dataclass
class Returned(Result):
    """What a plain tool returned."""

    value: Any

    def columns(self) -> Mapping[str, Any]:
        plain = plain_data(self.value)
        return plain if isinstance(plain, dict) else {"result": plain}


PlainTool = Tool[Any, Returned]


@overload
def tool(function: Callable[..., Any], /) -> PlainTool: ...
@overload
def tool(*, ends_turn: bool = False, reads: bool = False) -> Callable[[Callable[..., Any]], PlainTool]: ...
def tool(function: Callable[..., Any] | None = None, /, *, ends_turn: bool = False, reads: bool = False) -> Any:
    """Make a tool of a function, sync or async. A model is shown its name, its docstring and its annotated arguments.

        @tool
        def look_up(desk: Desk, /, order: str) -> dict[str, int]:
            "Return what the customer paid for an order."

    A parameter before `/` gets the turn's `scope`, which the agent never sees. The result must be fit for JSON.
    Raise `Refused` to turn a call down with a reason. After a call of a tool that `ends_turn`, any other is late.
    A tool that only `reads` needs no argument. For a model in `decide` mode, it is called before the model is asked.
    """
    if function is None:
        return lambda function: tool(function, ends_turn=ends_turn, reads=reads)  # type: ignore[call-overload]
    parameters, hints = inspect.signature(function).parameters.values(), get_type_hints(function, include_extras=True)
    scoped = [each for each in parameters if each.kind is each.POSITIONAL_ONLY]
    if len(scoped) > 1 or any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters):
        raise TypeError(f"the tool {function.__name__} may have one parameter before `/`, and no *args or **kwargs")
    fields: dict[str, Any] = {
        each.name: (hints.get(each.name, Any), ... if each.default is each.empty else each.default)
        for each in parameters
        if each not in scoped
    }
    if reads and (ends_turn or any(default is ... for _, default in fields.values())):
        raise TypeError(f"the tool {function.__name__} only reads, so it may not need an argument or end the turn")

    def run(scope: object, call: Call) -> Returned:
        arguments = {name: value for name, (value,) in call.arguments.items()}
        try:
            return Returned(completed(function, *[scope] * len(scoped), **arguments))
        except Refused as refusal:
            outcome = Outcome.FORBIDDEN if isinstance(refusal, Forbidden) else Outcome.REFUSED
            call.refuse(0, outcome, current_visit("A tool").run.redact(str(refusal)))
            return Returned({})

    description = " ".join((inspect.getdoc(function) or "").split())
    return Tool(function.__name__, description, create_model(function.__name__, **fields), run, ends_turn, reads)
