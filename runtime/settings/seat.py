"""A key with which any workflow's scenario can give a role to a model, an own agent or a program."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, Field, model_validator

from ...checkpoints.errors import InputError
from ..code import Code
from ..seats.program import CommandLine, Program, Variables
from .fields import Name, Number, SettingError, Settings, Whole
from .refusals import KeyPath, refusal

ModelT = TypeVar("ModelT", bound=BaseModel)


class Seat(Settings):
    """Who takes an agent's turns, in a node's `turn.hand_to(seat, ...)`. Use it in any key of a workflow's settings."""

    model: Name | None = Field(None, description="`default`, or a name in `models`. An agent or a program may ask it.")
    factory: str | None = Field(None, description="An own agent: FILE.py:FUNCTION or package.module:FUNCTION.")
    run: CommandLine | None = Field(None, description="A program and its arguments, started in the scenario's folder.")
    pass_env: Variables = Field([], description="Variables that the program gets although they may be secrets.")
    max_calls: Whole = Field(12, ge=1, le=100, description="Model calls in one turn.")
    timeout: Number = Field(300, gt=0, le=86_400, description="Seconds for one turn of an agent or a program.")
    code: Code | None = Field(None, description="Filled in from `factory`.")
    program: Program | None = Field(None, description="Filled in from `run`.")

    @property
    def is_own(self) -> bool:
        """Whether it is the user's own agent or program, which may or may not ask a model."""
        return bool(self.factory or self.run)

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.factory and self.run) or not (self.is_own or self.model):
            raise SettingError((), "give a `model`, a `factory` or a program to `run`, as in {model: default}")
        return self


def seats_in(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Seat]]:
    """Yield every seat in some settings, with its keys."""
    if isinstance(value, Seat):
        yield path, value
    elif isinstance(value, BaseModel | dict | list):
        for key, part in enumerate(value) if isinstance(value, list) else dict(value).items():
            yield from seats_in(part, (*path, key))


def with_code(scenario: ModelT, folder: Path, locate: Callable[[KeyPath], str], kept: object = None) -> ModelT:
    """Fill in the code of each seat from the files in a folder, unless the seat is as it was in `kept`."""
    from ..seats.factories import checked_factory, factory_code

    before = dict(seats_in(kept))
    for path, seat in (pair for pair in seats_in(scenario) if pair[1] != before.get(pair[0])):
        try:
            code = factory_code(checked_factory(seat.factory), folder) if seat.factory else None
            program = Program.in_folder(folder, seat.run, seat.pass_env) if seat.run else None
        except (InputError, ValueError) as error:
            raise refusal(f"{locate(path)}: {error}") from error
        vars(seat).update(code=code, program=program)  # settings are frozen, but these are not yet in use
    return scenario
