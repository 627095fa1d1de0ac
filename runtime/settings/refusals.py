"""How a message about a scenario says where the problem is, and quotes what it found."""

from ...checkpoints.errors import InputError

KeyPath = tuple[str | int, ...]


def refusal(*lines: str) -> InputError:
    """An error whose message cannot carry a file's control characters to the terminal."""
    return InputError("\n".join(map(visible, lines)))


def visible(text: str) -> str:
    """Return the text with each character that is not printable, such as a line break, written as its escape."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[:most] + "..."


def place(where: str, line: int | None, path: KeyPath) -> str:
    """How every message begins: `demo.yaml, line 7: traders.0.count`."""
    start = where if line is None else f"{where}, line {line}"
    return f"{start}: {dotted(path)}" if path else start


def dotted(path: KeyPath) -> str:
    return ".".join(shorten(str(part)) for part in path)
