"""Which files are a user's own, what they hold now, and which of them a file of code imports."""

import ast
import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from ..checkpoints.runfile import FILE_NAME

ABSENT = ""
"""The digest of a file that is not there."""

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share", "/usr/local/share", "/lib", "/System", "/Library")
_NEVER = ("site-packages", "dist-packages", "__pycache__", ".egg-info", ".env")


def absolute(path: str) -> str:
    """Return the absolute form of a path, without following links."""
    return os.path.abspath(path)  # noqa: PTH100 - unlike `Path.absolute`, it drops `..`


def is_local(name: str, home: Path) -> bool:
    """Return whether a file belongs with the code in `home`, and is not a library's, the system's or a secret."""
    path = Path(absolute(name))
    if path.name.startswith((".env", FILE_NAME)) or any(part.endswith(_NEVER) for part in path.parts):
        return False
    if any(path.is_relative_to(folder) and not home.is_relative_to(folder) for folder in _system_folders()):
        return False
    hidden = any(part.startswith(".") for part in path.parts)  # such as caches and credentials in the home folder
    return not hidden or path.is_relative_to(home)


def digest_of(path: str) -> str:
    """Return the SHA-256 of an ordinary file, or `ABSENT`. For a path that ends in `/`, it is of the files' names."""
    try:
        if path.endswith("/"):
            names = sorted(file.name for file in Path(path).iterdir() if file.is_file() and file.name[0] != ".")
            return hashlib.sha256(ascii(names).encode()).hexdigest()
        found = Path(path).stat()
        return _digest(path, found.st_ino, found.st_size, found.st_ctime_ns) if Path(path).is_file() else ABSENT
    except (OSError, ValueError):
        return ABSENT


def local_imports(path: str, source: str | bytes) -> list[str]:
    """Return the modules beside a file of code that it imports anywhere, and those that they import. None is run."""
    home = Path(path).parent
    found = {path: None}
    queue: list[tuple[str | bytes, Path]] = [(source, home)]
    for text, package in queue:
        for file in _imported_by(text, package, home):
            if str(file) not in found and digest_of(str(file)):
                found[str(file)] = None
                queue.append((file.read_bytes(), file.parent))
    return list(found)[1:]


def module_file(module: str, folder: Path) -> tuple[Path, Path] | None:
    """Return the root under which a module lies, `folder` or else one on the import path, and the module's file."""
    *packages, name = module.split(".")
    for root in (Path(entry).resolve() for entry in (str(folder), *sys.path)):
        for file in (root.joinpath(*packages, name, "__init__.py"), root.joinpath(*packages, f"{name}.py")):
            if os.path.isfile(file):  # noqa: PTH113 - `Path` raises for a name that is too long
                return root, file
    return None


@lru_cache(maxsize=10_000)
def _digest(path: str, *version: int) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _system_folders() -> list[Path]:
    ours = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == "tickgraph"]
    packages = [folder for module in ours for folder in getattr(module, "__path__", ())]
    return [Path(os.__file__).parent, *map(Path, [*_SYSTEM, tempfile.gettempdir(), *packages])]


def _imported_by(source: str | bytes, package: Path, home: Path) -> Iterator[Path]:
    """Yield the files that the import statements of a module in the folder `package` could mean."""
    try:
        statements = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return  # importing it says what is wrong
    for statement in statements:
        if isinstance(statement, ast.Import):
            start, names = home, [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            start = Path(os.path.normpath(package / ("../" * (statement.level - 1)))) if statement.level else home
            names = [f"{statement.module or ''}.{alias.name}".strip(".") for alias in statement.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            for place in (start.joinpath(*parts[: depth + 1]) for depth in range(len(parts))):
                yield from (place / "__init__.py", place.with_name(f"{place.name}.py"))
