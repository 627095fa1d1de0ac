"""Writes the package that `tickgraph new` starts a user's own workflow from."""

import keyword
import os
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path
from string import Template

from tickgraph.checkpoints.errors import InputError
from tickgraph.runtime.installed import bundled_scenarios, workflow_names
from tickgraph.runtime.reports.result import Result
from tickgraph.runtime.reports.text import counted

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "workflow.py": "src/$package/workflow.py",
    "scenario.yaml": "src/$package/scenarios/$name.yaml",
    "test_workflow.py": "tests/test_workflow.py",
}


class NewPackage(Result):
    """A package that has been written, and is yet to be installed."""

    name: str
    folder: str
    files: list[str]

    def in_words(self) -> str:
        return f"{self.name}, {counted(len(self.files), 'file')} in {self.folder}"


def new(name: str, *, out: str | os.PathLike[str] | None = None) -> NewPackage:
    """Write an installable package with a small workflow called `name`, in `out` or else in a folder of that name.

    After `pip install` of the folder, `tickgraph.run(name)` plays its bundled scenario. Nothing is overwritten.
    """
    names, folder = {"name": name, "package": name.replace("-", "_").lower()}, Path(name if out is None else out)
    _check_name(**names)
    texts = {place: Path(__file__).with_name(f"{file}.template").read_text("utf-8") for file, place in _FILES.items()}
    texts["src/$package/__init__.py"] = ""
    files = {Template(place).substitute(names): Template(text).substitute(names) for place, text in texts.items()}
    try:
        if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise InputError(f"{folder} is not empty, and nothing is overwritten. Choose another folder with --out.")
        for place, text in files.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            (folder / place).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose another folder with --out.") from error
    return NewPackage(name=name, folder=str(folder.absolute()), files=list(files))


def _check_name(name: str, package: str) -> None:
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_-]{0,38}[A-Za-z0-9])?", name):
        raise InputError(
            f"{name!r:.60} cannot name a package. Use up to 40 letters, digits, - and _, such as refund-desk, "
            "beginning with a letter. To choose its folder, add --out."
        )
    if name in (*workflow_names(), *bundled_scenarios()):
        raise InputError(f"A workflow or a bundled scenario is already called {name}. Choose another name.")
    modules = packages_distributions()
    distributions = {each.replace("-", "_").lower() for owners in modules.values() for each in owners}
    if keyword.iskeyword(package) or package in {*sys.stdlib_module_names, *modules, *distributions, "tests"}:
        raise InputError(f"Python or an installed package already uses the name {package}. Choose another.")
