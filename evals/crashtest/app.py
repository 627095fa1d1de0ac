"""The app under test: where its graph is, and how it is to be run."""

import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from dotenv import dotenv_values

from ...checkpoints.errors import InputError
from ...runtime.local_files import module_file
from ...runtime.text import decode, read_file

PROJECT_FILE = "langgraph.json"
MAX_JSON_BYTES = 16 * 2**20

Durability = Literal["sync", "async", "exit"]

_FORMS = f"FILE.py:NAME, package.module:NAME, or a graph's name in {PROJECT_FILE}"


@dataclass(frozen=True)
class Target:
    """Something to import."""

    given: str
    module: str
    attribute: str
    file: Path
    root: Path
    """The folder from which `module` is imported."""

    @property
    def home(self) -> Path:
        """The package or module that is the user's own, even if it is installed among the libraries."""
        top, dot, _ = self.module.partition(".")
        return self.root / top if dot or self.file.name == "__init__.py" else self.file


@dataclass(frozen=True)
class Project:
    """What the working folder's `langgraph.json` says. Without one, it is empty."""

    graphs: dict[str, str] = field(default_factory=dict)
    folders: tuple[Path, ...] = ()
    """Where its local dependencies can be imported from."""
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class App:
    """All that stays the same from one run of the app to the next."""

    target: Target
    observe: Target | None
    import_path: tuple[str, ...]
    variables: dict[str, str]
    input: Any
    answers: tuple[Any, ...]
    config: dict[str, Any]
    context: Any
    durability: Durability | None
    reads: tuple[str, ...]
    key_names: tuple[str, ...]


def read_json(path: Path) -> Any:
    """Return what a JSON file holds, or raise `InputError`."""
    raw = read_file(path, str(path), MAX_JSON_BYTES)
    if len(raw) > MAX_JSON_BYTES:
        raise InputError(f"{path} is larger than {MAX_JSON_BYTES // 2**20} MB.")
    return parse_json(decode(raw)[0], str(path))


def parse_json(text: str, name: str) -> Any:
    """Return the value of some JSON text, or raise `InputError` that says where `name` is wrong."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name} is not JSON: {error.msg}, at line {error.lineno}, column {error.colno}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is nested too deeply, or holds too long a number.") from None


def read_project() -> Project:
    """Return the graphs, folders and variables of `langgraph.json`, as LangGraph's own server reads them."""
    if not Path(PROJECT_FILE).is_file():
        return Project()
    listed = read_json(Path(PROJECT_FILE))
    try:
        graphs = {name: each if isinstance(each, str) else each["path"] for name, each in listed["graphs"].items()}
        local = [Path(each).resolve() for each in listed.get("dependencies", ()) if each.startswith(".")]
        variables = listed.get("env") or {}
        if isinstance(variables, str):
            variables = dotenv_values(variables, encoding="utf-8-sig", interpolate=False)
        variables = {name: str(value) for name, value in variables.items() if value is not None}
    except (AttributeError, KeyError, TypeError, ValueError, OSError) as error:
        expected = 'such as {"graphs": {"agent": "./app.py:graph"}, "env": ".env"}'
        raise InputError(
            f"{PROJECT_FILE} cannot be used ({type(error).__name__}: {error}). It is {expected}."
        ) from None
    folders = [folder for each in local for folder in (each, each / "src") if folder.is_dir()]
    return Project(graphs, tuple(folders), variables)


def find_target(given: object, project: Project) -> Target:
    """Return where a name leads, or where a graph or a function was defined. Nothing is imported."""
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else _name_of(given)
    place, _, attribute = project.graphs.get(name, name).rpartition(":")
    if not place or not all(map(str.isidentifier, attribute.split("."))):
        known = f" That file has: {', '.join(project.graphs)}." if project.graphs else ""
        raise InputError(f"{name!r:.200} is not {_FORMS}.{known}")
    if place.endswith(".py"):
        return _in_file(name, Path(place), attribute, project)
    for folder in (Path.cwd(), *project.folders):
        if found := module_file(place, folder):
            return Target(name, place, attribute, found[1], found[0])
    raise InputError(f"There is no module {place!r:.200} here or installed. Name the app as {_FORMS}.")


def _in_file(given: str, file: Path, attribute: str, project: Project) -> Target:
    if not os.path.isfile(file):  # noqa: PTH113 - `Path` raises for a name that is too long
        raise InputError(f"There is no file {str(file)!r:.200} in {Path.cwd()}.")
    file = file.resolve()
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    if root == file.parent:  # it may still be in a package, one without `__init__.py`
        above = [folder for folder in (*project.folders, Path.cwd()) if folder in file.parents]
        root = max(above, key=lambda folder: len(folder.parts), default=root)
    parts = file.with_suffix("").relative_to(root).parts
    if not all(map(str.isidentifier, parts)):
        root, parts = file.parent, (file.stem.replace(".", "_"),)
    return Target(given, ".".join(parts).removesuffix(".__init__"), attribute, file, root)


def _name_of(thing: object) -> str:
    """Each run is a new process, which must import the thing for itself. Its first holder is where it was made."""
    for module in list(sys.modules.values()):
        members = getattr(module, "__dict__", {})
        for attribute in [attribute for attribute, value in members.items() if value is thing]:
            if (file := members.get("__file__")) and members["__name__"] != "__main__":
                return f"{file}:{attribute}"
    raise InputError(f"A new process could not import this {type(thing).__name__}. Name it as {_FORMS}.")
