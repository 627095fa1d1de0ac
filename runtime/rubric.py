"""How a workflow says what a good turn is. `evals` does the scoring."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, NotRequired, TypedDict

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import RunFile
from .columns import read_row
from .installed import workflow_of
from .reports.summary import committed_ticks
from .settings.fields import nearest
from .trace import CallRecord

if TYPE_CHECKING:
    from .gateway import Role

Facts = dict[str, Any]


class Procedure(TypedDict):
    """What a role should do in a turn: LangSmith's `reference_outputs`."""

    expected: list[str]
    tools: list[str]
    """All that the role has."""
    forbidden: list[str]
    optional: NotRequired[list[str]]
    """Tools that it may call without their being expected."""
    repeatable: NotRequired[list[str]]
    """Tools that even a strict match lets it call again."""
    argumentless: NotRequired[list[str]]
    """Tools that need no argument, and so earn nothing for getting theirs right."""
    given: NotRequired[list[str]]
    """Tools that the workflow calls for it as a turn begins. It did not choose those calls, which earn it nothing."""
    own: NotRequired[list[str]]
    """Those of the expected tools that the agent brings itself."""


@dataclass(frozen=True)
class CallBatch:
    """One call by some of a turn's agents, in columns. An agent may have several rows."""

    record: CallRecord
    members: Sequence[int]

    @property
    def tool(self) -> str:
        """The name of the tool that was called."""
        return self.record["tool"]

    @property
    def ran(self) -> Sequence[int]:
        """The rows that were not refused."""
        rows, refused = range(len(self.members)), {row for row, _, _ in self.record["refusals"]}
        return [row for row in rows if row not in refused] if refused else rows

    def __getitem__(self, argument: str) -> list[Any]:
        """Each row's argument as the agent wrote it, or None."""
        column = self.record["arguments"].get(argument, {"all": None})
        if "all" in column:
            return [column["all"]] * len(self.members)
        if column.keys() == {"each"}:
            return column["each"]
        return [read_row({argument: column}, row)[argument] for row in range(len(self.members))]


class Objection(NamedTuple):
    """What is wrong with one row of one of a turn's batches."""

    batch: int
    row: int
    reason: str
    unsafe: bool = False


@dataclass(frozen=True)
class Rubric:
    """How a workflow's turns are judged."""

    last_tick: int
    """The last that is committed. Later turns may yet be taken again."""
    procedure: Callable[[str, str], Procedure]
    """From an actor and its role."""
    facts: Callable[[int, str], Facts] = lambda tick, actor: {}
    """From a tick and an actor: what held as the turn began, as JSON."""
    check: Callable[[Facts, Sequence[CallBatch]], Iterable[Objection]] = lambda facts, batches: ()
    """Judges the meaning of the arguments of calls that ran. It is not shown those of an agent's own tools."""
    untraced: Callable[[], dict[str, Any]] = dict
    """The `Split` of scores of each role that acts without tools. They are reported by role, and in no total."""
    rates: Sequence[str] = ()
    """The names of the rates that `untraced` may give, so that a threshold can be set on them."""

    @classmethod
    def for_roles(
        cls,
        file: RunFile,
        roles: Sequence["Role"],
        *,
        expected: Mapping[str, Sequence[str]] | None = None,
        own_tools: Sequence[str] = (),
        objection: Callable[[str, dict[str, Any]], str | None] = lambda tool, arguments: None,
    ) -> "Rubric":
        """Return the rubric of a workflow whose agents each take their turn alone.

        `expected` gives, by the name of a role, the tools that each of its turns should call in order. Its other tools
        are then optional. Without an entry, a role should call all its tools in the order in which it lists them.
        `own_tools` are the names in `expected` of tools that the agents bring themselves.
        `objection` gets the tool's name and the arguments of each call that ran, and returns what is wrong, or None.
        """
        tools = {tool.name: tool for role in roles for tool in role.tools}
        for name in own_tools:
            if name in tools:
                raise InputError(f"The rubric's own_tools has {name!r}, which is a tool of the workflow. Take it out.")
            if not any(name in names for names in (expected or {}).values()):
                raise InputError(f"The rubric's own_tools has {name!r}, which no role is expected to call.")
        procedures = {role.name: _procedure(role, (expected or {}).get(role.name), own_tools) for role in roles}
        for name in (expected or {}).keys() - procedures.keys():
            raise InputError(f"The rubric expects something of the role {name!r}, which the workflow does not have.")

        def procedure(actor: str, role: str) -> Procedure:
            if role not in procedures:
                raise InputError(f"{file.folder} has turns of the role {role!r:.50}, which its workflow no longer has.")
            return procedures[role]

        def check(facts: Facts, batches: Sequence[CallBatch]) -> Iterator[Objection]:
            for i, batch in enumerate(batches):
                for row in batch.ran if batch.tool in tools else ():
                    typed, problems = tools[batch.tool].validate(read_row(batch.record["arguments"], row), 1)
                    arguments = {name: value for name, (value,) in typed.items()}
                    if reason := problems.get(0) or objection(batch.tool, arguments):
                        yield Objection(i, row, reason)

        return cls(committed_ticks(file), procedure, check=check)

    def forbidding(self, tools: Sequence[str], only: str | None = None) -> "Rubric":
        """Return the rubric with further tools forbidden to every actor, or `only` to one."""

        def procedure(actor: str, role: str) -> Procedure:
            usual = self.procedure(actor, role)
            return {**usual, "forbidden": [*usual["forbidden"], *tools]} if only in (None, actor) else usual

        return replace(self, procedure=procedure) if tools else self


def rubric_of(file: RunFile) -> Rubric:
    """Return a run's rubric: its workflow's, with what an exam forbids its candidate besides."""
    rubric, sitting = workflow_of(file).rubric(file), file.fact("scenario").get("exam") or {}
    return rubric.forbidding(sitting.get("forbidden_tools", ()), sitting.get("seat"))


def _procedure(role: "Role", expected: Sequence[str] | None, own_tools: Sequence[str]) -> Procedure:
    tools = list(role.granted)
    own = [name for name in expected or () if name in own_tools and name not in role.forbidden]
    for name in set(expected or ()) - {*tools, *own}:
        raise InputError(f"The rubric expects the role {role.name} to call {name!r}. {nearest(name, tools)}")
    return Procedure(
        expected=tools if expected is None else list(expected),
        tools=tools,
        forbidden=list(role.forbidden),
        optional=[] if expected is None else tools,
        argumentless=[tool.name for tool in role.tools if not tool.required],
        own=own,
    )
