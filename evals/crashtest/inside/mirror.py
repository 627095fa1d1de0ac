"""A scratch copy of the whole file system, made only as far as the app writes to it.

A copied folder holds a link to each entry of the real one. To write is to replace a link by a copy, and to delete is
to remove it. So the mirror needs no other record, and the next life finds it as the last one left it.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

MAX_COPY_BYTES = 2**30


class TooLargeError(Exception):
    """A file is too large to be copied for every kill."""


class Mirror:
    """Its methods take a real, absolute path without links, and must be called with the real file functions."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def real_path(self, path: Path) -> Path:
        """Return the real path that one within the mirror stands for, and any other as it is."""
        return Path(path.anchor, path.relative_to(self.root)) if path.is_relative_to(self.root) else path

    def for_reading(self, path: Path) -> Path:
        """Return the path's place in the mirror, or the path itself if nothing there has changed it."""
        place = self.root
        for part in path.parts[1:] if self.root.is_dir() else ():
            if (place := place / part).is_symlink():
                return path
        return place if self.root.is_dir() else path

    def for_replacing(self, path: Path) -> Path:
        """Return the path's place in the mirror, where there may still be a link."""
        place, real = self.root, Path(path.anchor)
        for part in path.parts[1:]:
            if place.is_symlink() or (place == self.root and not place.is_dir()):
                self._copy_folder(real, place)
            place, real = place / part, real / part
        return place

    def for_writing(self, path: Path, *, whole: bool = False) -> Path:
        """Return the path's place in the mirror, with a copy of what was there. With `whole`, of all within it too."""
        place = self.for_replacing(path)
        if place.is_symlink() and path.is_dir():
            self._copy_folder(path, place)
        elif place.is_symlink() and path.is_file():
            if path.stat().st_size > MAX_COPY_BYTES:
                raise TooLargeError(f"{path} is over {MAX_COPY_BYTES // 2**30} GB, too large to copy for each kill")
            shutil.copy2(path, unfinished := self.root.with_name("copying"))
            unfinished.replace(place)
        for entry in os.listdir(place) if whole and place.is_dir() else ():  # noqa: PTH208
            self.for_writing(path / entry, whole=True)
        return place

    def files(self) -> Iterator[tuple[Path, Path]]:
        """Yield the real path of each file that has been written, with its copy."""
        for folder, _, names in os.walk(self.root):
            copies = (Path(folder, name) for name in sorted(names))
            yield from ((self.real_path(copy), copy) for copy in copies if not copy.is_symlink())

    def _copy_folder(self, real: Path, place: Path) -> None:
        if not real.is_dir():
            raise NotADirectoryError(20, os.strerror(20), str(real))
        shutil.rmtree(unfinished := self.root.with_name("linking"), ignore_errors=True)
        unfinished.mkdir()
        for entry in os.scandir(real):
            os.symlink(entry.path, unfinished / entry.name)  # noqa: PTH211
        place.unlink(missing_ok=True)
        unfinished.rename(place)
