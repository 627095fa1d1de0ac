"""Results in words and figures, the same for the terminal, Markdown and the viewer."""

import re

from pydantic import BaseModel


class ResultTable(BaseModel):
    """A grid of text, with a title above it and a note below."""

    title: str = ""
    note: str = ""
    headers: list[str]
    rows: list[list[str]]
    words: int = 1
    """So many columns hold words, and the rest figures."""

    def markdown(self) -> str:
        """Return its note and its grid as Markdown. The title is left to the page."""
        rule = ["---" if i < self.words else "--:" for i in range(len(self.headers))]
        grid = [f"| {' | '.join(map(_escaped, row))} |" for row in (self.headers, rule, *self.rows) if self.rows]
        return "\n\n".join(filter(None, [_escaped(self.note), "\n".join(grid)]))


def _escaped(text: str) -> str:
    return re.sub(r"[\\|<>\[\]*`]", r"\\\g<0>", " ".join(text.split()))
