"""A user's Python file. A run keeps its own copy, so that editing or moving the file changes nothing."""

import hashlib
import importlib
import linecache
import re
import sys
import threading
import traceback
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Self

from pydantic import BaseModel, ConfigDict

from ..checkpoints.errors import InputError
from .audit import start_watching, stop_watching, watched_by
from .footprint import Footprint, Watcher
from .installed import workflow_packages
from .local_files import is_local
from .module_state import module_state

MAX_CODE_BYTES = 2**20

_KEY = re.compile(r"(?<![\w-])(?:sk-|gsk_|xai-|AIza|hf_)(?=[\w-]*\d)[\w-]{24,}", re.ASCII)
_LOADING = threading.RLock()
_MODULE = "tickgraph_user_"


def seems_to_hold_a_key(text: str) -> bool:
    """Return whether the text has a word of the form of a provider's API key."""
    return bool(_KEY.search(text))


class Code(BaseModel):
    """The path and the source of a user's Python file, as a scenario stores them."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    path: str
    source: str

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the file at `path`. Raise `InputError` if it is unreadable, too large, or seems to hold an API key."""
        try:
            if path.stat().st_size > MAX_CODE_BYTES or not path.is_file():
                raise InputError(f"{path} is not a Python file of at most {MAX_CODE_BYTES // 2**20} MB.")
            source = decode_source(path.read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except (SyntaxError, ValueError) as error:
            raise InputError(f"Cannot read {path}: save it as UTF-8 ({error}).") from error
        for number, line in enumerate(source.splitlines(), 1):
            if seems_to_hold_a_key(line):
                raise InputError(
                    f"{path}, line {number} seems to hold an API key, and a run stores a copy of this file. "
                    "Read the key from the environment instead."
                )
        return cls(path=str(path.resolve()), source=source)

    @property
    def sha256(self) -> str:
        """Return the hash of the source, in hexadecimal."""
        return hashlib.sha256(self.source.encode(errors="replace")).hexdigest()

    @property
    def key(self) -> str:
        """Return a short hash that tells this file from any other, and from other versions of itself."""
        return hashlib.sha256(ascii((self.path, self.sha256)).encode()).hexdigest()[:16]

    def module(self) -> ModuleType:
        """Return the file as a module, running it if need be. It can import the modules beside the original."""
        with _LOADING:
            loaded = self.loaded()
            return loaded.module or loaded.run()

    def loaded(self, footprint: Footprint | None = None) -> "Loaded":
        """Return this process's instance of the code, which has not run until its `module` is asked for."""
        with _LOADING:
            if (key := self.key) not in _LOADED:
                _LOADED[key] = Loaded(self, Watcher(self.path, footprint))
            return _LOADED[key]

    def describe(self, error: BaseException) -> str:
        """Return an exception as text, with the last line of this code that it passed through."""
        path = Path(self.path)
        stands_in = path.name.startswith("<")  # for a module or a callable, whose lines are elsewhere
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if (is_local(frame.filename, path.parent) and "<" not in frame.filename and stands_in)
            or (frame.filename == self.path and not stands_in)
        ]
        place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
        return f"{type(error).__name__}: {error}"[:500].encode(errors="replace").decode() + place


@dataclass
class Loaded:
    """A file of code in this process, with the state of its modules."""

    code: Code
    watcher: Watcher
    module: ModuleType | None = None
    paused_run: object = None
    """The `progress_marker` of the paused run that left it in this state, if one did."""
    _already_imported: set[str] | None = None
    """The modules that the process had before this ran. They are the caller's, and stay loaded."""
    _fresh_state: dict[str, int] = field(default_factory=dict)

    def run(self) -> ModuleType:
        """Execute the file, or raise `InputError`."""
        code, folder = self.code, str(self.watcher.home)
        self.watcher.note_imports(code.source)
        self._prepare_imports(folder)
        start_watching(self.watcher)
        module = sys.modules[_MODULE + code.key] = ModuleType(_MODULE + code.key)
        module.__file__ = code.path
        linecache.cache[code.path] = (len(code.source), None, code.source.splitlines(keepends=True), code.path)
        try:
            with watched_by(self.watcher):
                exec(compile(code.source, code.path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            self.forget()
            raise InputError(f"{code.path} cannot be loaded. {code.describe(error)}") from error
        self.module = module
        self._fresh_state = module_state(self._modules())
        return module

    def changed_variable(self) -> str | None:
        """Return a global variable that is no longer as the code's loading left it, such as `agent.py: seen`."""
        try:
            state = module_state(self._modules()) if self.module else {}
        except RuntimeError:  # a thread of the code's own is changing a container right now
            return f"{self.code.path}: a variable"
        return next((name for name, now in state.items() if self._fresh_state.setdefault(name, now) != now), None)

    def callers_module(self) -> str | None:
        """Return a local module that the calling program had imported first. It need not be what its file now says."""
        modules = {name: sys.modules.get(name) for name in self._siblings().keys() & (self._already_imported or ())}
        theirs = {name for name, module in modules.items() if module in self._modules()}
        theirs -= {name for other in list(_LOADED.values()) for name in other._imported_modules()}
        return f"{self._siblings()[min(theirs)]}, which was imported before the run" if theirs else None

    def forget(self) -> None:
        """Unload the file and the modules that it brought in, so that the next run begins with them afresh."""
        with _LOADING:
            for name in [_MODULE + self.code.key, *self._imported_modules()]:
                sys.modules.pop(name, None)
            stop_watching(self.watcher)
            _LOADED.pop(self.code.key, None)

    def _imported_modules(self) -> set[str]:
        return set() if self._already_imported is None else self._siblings().keys() - self._already_imported

    def _siblings(self) -> dict[str, str]:
        """Return the files of the local modules that it is known to import, by the modules' names."""
        home, files = self.watcher.home, [Path(path) for path in [*self.watcher.footprint.read] if path.endswith(".py")]
        names = {file: file.relative_to(home).with_suffix("").parts for file in files if file.is_relative_to(home)}
        return {".".join(parts).removesuffix(".__init__"): str(file) for file, parts in names.items()}

    def _prepare_imports(self, folder: str) -> None:
        """Put the folder on `sys.path`, so that no other project's module stands in for one beside this file."""
        for other in [entry for entry in sys.path if entry in _FOLDERS and entry != folder]:
            sys.path.remove(other)
        if folder not in sys.path:
            _FOLDERS.add(folder)
        sys.path += [entry for entry in [folder, *_FOLDERS - {folder}] if entry not in sys.path]
        importlib.invalidate_caches()
        if any(self._is_shadowed(name) for name in self._siblings() if "." not in name):
            sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
        for name, file in self._siblings().items():
            found = getattr(sys.modules.get(name), "__file__", None)
            if found and found != file and any(Path(found).is_relative_to(other) for other in _FOLDERS - {folder}):
                del sys.modules[name]
        self._already_imported = {*sys.modules}

    def _is_shadowed(self, module: str) -> bool:
        """Return whether another checkout, as on `PYTHONPATH`, has a module that would be found before its sibling."""
        found, home = getattr(PathFinder.find_spec(module), "origin", None), self.watcher.home
        return found is not None and is_local(found, home) and found != self._siblings()[module]

    def _modules(self) -> list[ModuleType]:
        files = self.watcher.footprint.read
        local = [module for name in self._siblings() if (module := sys.modules.get(name))]
        return [*([self.module] if self.module else []), *(module for module in local if module.__file__ in files)]


_LOADED: dict[str, Loaded] = {}
_FOLDERS: set[str] = set()
"""The folders that this module has added to `sys.path`."""


def is_freshly_loaded(code: Code) -> bool:
    """Return whether this command has just read the code from disk, or another run is using it."""
    return code.key in _LOADED and _LOADED[code.key].paused_run is None


def forget_idle_code(paused_run: object = None) -> None:
    """Unload the code that no run is using, but for what `paused_run` left, so that no state leaks between runs."""
    with _LOADING:
        for loaded in list(_LOADED.values()):
            if not loaded.watcher.listeners and (paused_run is None or loaded.paused_run != paused_run):
                loaded.forget()


def user_code_location(error: BaseException, *, workflows: bool = True) -> str | None:
    """Return the last line of a user's kept code or `workflows` that an error passed through, as `agent.py, line 7`."""
    packages = workflow_packages() - {"tickgraph"} if workflows else set()
    places = [
        f"{Path(frame.f_code.co_filename).name}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (module := frame.f_globals.get("__name__", "")).startswith(_MODULE) or module.partition(".")[0] in packages
    ]
    return places[-1] if places else None
