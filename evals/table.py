"""Results in words and figures, the same for the terminal, Markdown and the viewer."""

from pydantic import BaseModel


class Table(BaseModel):
    title: str
    note: str
    headers: list[str]
    rows: list[list[str]]
    words: int = 1
    """So many columns hold words, and the rest figures."""
