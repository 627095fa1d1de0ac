"""A user's Python file. A run keeps its own copy, so that editing or moving the file changes nothing."""

import hashlib
import linecache
import re
import sys
import threading
import traceback
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Self

from pydantic import BaseModel, ConfigDict

from ..checkpoints.errors import InputError

MAX_CODE_BYTES = 2**20

_KEY = re.compile(r"(?<![\w-])(?:sk-|gsk_|xai-|AIza|hf_)(?=[\w-]*\d)[\w-]{24,}", re.ASCII)
_LOADING = threading.RLock()
_MODULE = "tickgraph_user_"


class Code(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    path: str
    source: str

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > MAX_CODE_BYTES or not path.is_file():
                raise InputError(f"{path} is not a Python file of at most {MAX_CODE_BYTES // 2**20} MB.")
            source = decode_source(path.read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except (SyntaxError, ValueError) as error:
            raise InputError(f"Cannot read {path}: save it as UTF-8 ({error}).") from error
        for number, line in enumerate(source.splitlines(), 1):
            if _KEY.search(line):
                raise InputError(
                    f"{path}, line {number} seems to hold an API key, and a run stores a copy of this file. "
                    "Read the key from the environment instead."
                )
        return cls(path=str(path.resolve()), source=source)

    def module(self) -> ModuleType:
        """Run the file, once for each process. It can import the modules that lie beside the original."""
        with _LOADING:
            if self._name not in sys.modules:
                self._run(self._name)
            return sys.modules[self._name]

    def forget(self) -> None:
        sys.modules.pop(self._name, None)

    @property
    def _name(self) -> str:
        return f"{_MODULE}{hashlib.sha256(self.source.encode()).hexdigest()[:16]}"

    def describe(self, error: BaseException) -> str:
        """An exception, with the last line of this file that it passed through."""
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
        place = f" ({Path(self.path).name}, line {lines[-1]})" if lines else ""
        return f"{type(error).__name__}: {error}"[:500].encode(errors="replace").decode() + place

    def _run(self, name: str) -> None:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = self.path
        linecache.cache[self.path] = (len(self.source), None, self.source.splitlines(keepends=True), self.path)
        if (folder := str(Path(self.path).parent)) not in sys.path:
            sys.path.append(folder)
        try:
            exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise InputError(f"{self.path} cannot be loaded. {self.describe(error)}") from error


def culprit(error: BaseException) -> str | None:
    """The last line of any user's file that an exception passed through."""
    places = [
        f"{Path(frame.f_code.co_filename).name}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(_MODULE)
    ]
    return places[-1] if places else None
