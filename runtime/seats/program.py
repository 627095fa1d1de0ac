"""A program that takes a seat, as a run stores it: its command, its folder, and a digest of each file of its code."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ...checkpoints.errors import InputError
from ..code import MAX_CODE_BYTES, seems_to_hold_a_key
from ..footprint import Footprint
from ..local_files import absolute, digest_of, is_local, local_imports, module_file
from ..models.environment import other_keys, redacted, variable
from ..trust import CodeFile, Command

MAX_ARGUMENTS = 1_000

_CODE = {
    *(".py", ".pyz", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".bash", ".ps1"),
    *(".rb", ".pl", ".php", ".lua", ".r", ".jl", ".exs", ".go", ".java", ".jar", ".dll"),
}
_INTERPRETER = re.compile(r"(python[\d.]*|node|bun|sh|bash|ruby|perl|php)(\.exe)?")
_OPERATORS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


def _words(command: object) -> object:
    """Return a command as a list of words. One string is split as a shell would split it."""
    if isinstance(command, str):
        try:
            words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError:
            raise ValueError("a quote is not closed") from None
        if operator := next((word for word in words if word in _OPERATORS), None):
            raise ValueError(f"no shell reads this, so `{operator}` would be an argument; use sh -c '...'")
        return words
    if isinstance(command, list | tuple):
        return [str(word) if isinstance(word, os.PathLike) or type(word) in (int, float) else word for word in command]
    return command


CommandLine = Annotated[
    list[Annotated[str, Field(pattern=r"^[^\x00]*$")]],
    BeforeValidator(_words),
    Field(min_length=1, max_length=MAX_ARGUMENTS),
]
Variables = Annotated[
    list[Annotated[str, Field(pattern=r"^[A-Za-z_]\w{0,100}$")]],
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names),
    Field(max_length=100),
]


class Program(BaseModel):
    """What is started for each turn. A stored scenario is searched for these four keys, so all are required."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    run: CommandLine
    folder: str
    pass_env: Variables
    """The variables that it gets although they may be secrets."""
    code: dict[str, str]
    """The digest of each file of its code. A run stops rather than go on with another version."""

    @classmethod
    def in_folder(cls, folder: Path, run: list[str], pass_env: list[str]) -> Self:
        """Return the program that a command starts in a folder, or raise `InputError`."""
        if any(seems_to_hold_a_key(word) or redacted(word, other_keys()) != word for word in run):
            raise InputError(
                "The command seems to hold an API key, and a run stores its command. "
                "Put the key in a variable, and name that in `pass_env`."
            )
        program = cls(run=run, folder=str(folder.resolve()), pass_env=pass_env, code={})
        program._check_can_start()
        program.passed_variables()
        return program.model_copy(update={"code": {path: digest_of(path) for path in program._code_files()}})

    @property
    def name(self) -> str:
        """The command in a few words, without folders."""
        return shlex.join(Path(word).name if Path(word).is_absolute() else word for word in self.run)[:100]

    def command(self) -> Command:
        """Return the start of this program, as something that a user agrees to."""
        return Command(run=tuple(self.run), folder=self.folder, pass_env=tuple(self.pass_env))

    def executed_files(self) -> list[CodeFile]:
        """Return the files of its code as they are now. They are found afresh, since a run could leave one out."""
        return [CodeFile(path=path, sha256=digest_of(path)) for path in self._code_files()]

    def check_code(self) -> None:
        """Raise `ChangedFileError` unless its code is as it was when the run began."""
        Footprint(folder=self.folder, read=self.code).check()

    def passed_variables(self) -> dict[str, str]:
        """Return the values of `pass_env`, from the environment or `.env`. Raise `InputError` if one is not set."""
        passed = {name: variable(name) or "" for name in self.pass_env}
        if missing := [name for name, value in passed.items() if not value]:
            raise InputError(f"`pass_env` names {missing[0]}, which is not set. Set it in the environment or in .env.")
        return passed

    def data_files(self) -> dict[str, str]:
        """Return the digest of each other file that its command names."""
        return {path: digest_of(path) for path in self._named_files() if path not in self.code}

    def _check_can_start(self) -> None:
        first, beside = self.run[0], Path(self.folder, self.run[0])
        if shutil.which(beside if os.path.dirname(first) else first):  # noqa: PTH120 - `Path` drops a leading `./`
            self._check_has_its_script()
            return
        if not os.path.isfile(beside):  # noqa: PTH113 - `Path` raises for a name that is too long
            hint = " Each argument is an item of its own." if " " in first else ""
            raise InputError(f"There is no program {first!r:.200}, on the PATH or in {self.folder}.{hint}")
        fix = f"./{first}" if os.access(beside, os.X_OK) else f"its interpreter before it, as in `python {first}`"
        raise InputError(f"{first!r} is a file, but cannot be started by that name. Write {fix}.")

    def _check_has_its_script(self) -> None:
        """Refuse an interpreter's script that is not there, which would fail every turn."""
        script = next((word for word in self.run[1:] if not word.startswith("-")), "")
        is_interpreted = _INTERPRETER.fullmatch(Path(self.run[0]).name) and not {"-m", "-c", "-e"} & set(self.run)
        if is_interpreted and Path(script).suffix in _CODE and not os.path.exists(Path(self.folder, script)):  # noqa: PTH110
            raise InputError(f"There is no file {script:.200} in {self.folder}, where the program starts.")

    def _named_files(self) -> list[str]:
        """Return the user's files among the command's words, those within `--key=FILE` or `sh -c '...'` included."""
        pieces = (piece.strip("'\";") for word in self.run for piece in word.replace("=", " ").split()[:MAX_ARGUMENTS])
        paths = dict.fromkeys(absolute(str(Path(self.folder, word))) for word in (*self.run, *pieces))
        return [path for path in paths if os.path.isfile(path) and is_local(path, Path(path).parent)]  # noqa: PTH113

    def _code_files(self) -> list[str]:
        named = self._named_files()
        files = [path for path in named if Path(path).suffix.lower() in _CODE or _is_script(path)]
        for option, module in zip(self.run, self.run[1:], strict=False):
            for name in (module, f"{module}.__main__") if option == "-m" else ():
                if (found := module_file(name, Path(self.folder))) and found[0] == Path(self.folder):
                    files.append(str(found[1]))
        sources = [path for path in files if path.endswith(".py") and Path(path).stat().st_size <= MAX_CODE_BYTES]
        return list(dict.fromkeys([*files, *(each for path in sources for each in self._imports_of(path))]))

    def _imports_of(self, path: str) -> list[str]:
        source = Path(path).read_bytes()
        return [*local_imports(path, source), *local_imports(str(Path(self.folder, "__main__")), source)]


def _is_script(path: str) -> bool:
    """Return whether a file is a program of the user's own, and not just the interpreter of one."""
    return not Path(path).suffix and os.access(path, os.X_OK) and not _INTERPRETER.fullmatch(Path(path).name)
