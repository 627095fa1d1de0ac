"""How a message about a scenario says where the problem is, and quotes what it found."""

from ...checkpoints.errors import InputError

KeyPath = tuple[str | int, ...]


def refusal(*lines: str) -> InputError:
    """Return an `InputError` of these lines, which cannot carry a file's control characters to the terminal."""
    return InputError("\n".join(map(visible, lines)))


def visible(text: str) -> str:
    """Return the text with each character that is not printable, such as a line break, written as its escape."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(text: str, most: int = 60) -> str:
    """Return the text, or its first `most` characters and an ellipsis."""
    return text if len(text) <= most else text[:most] + "..."


def place(where: str, line: int | None, path: KeyPath) -> str:
    """Return the start of a message, which says where the problem is: `demo.yaml, line 7: model.timeout`."""
    start = where if line is None else f"{where}, line {line}"
    return f"{start}: {dotted(path)}" if path else start


def dotted(path: KeyPath) -> str:
    """Return a path as a dotted key, such as `faults.0.tick`."""
    return ".".join(shorten(str(part)) for part in path)
