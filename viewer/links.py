"""The address of every view of a run."""

from dataclasses import dataclass
from urllib.parse import quote, urlencode


def address(*parts: object, **query: object) -> str:
    """Query parameters that are empty are left out."""
    given = urlencode({key: value for key, value in query.items() if value not in (None, "")})
    return "/" + "/".join(quote(str(part), safe=":", errors="replace") for part in parts) + (given and f"?{given}")


@dataclass(frozen=True)
class Links:
    run: str

    def __call__(self, /, *parts: object, **query: object) -> str:
        return address("runs", self.run, *parts, **query)

    def tick(self, tick: int, /, **query: object) -> str:
        return self("ticks", tick, **query)

    def turn(self, tick: int, agent: str, /, **query: object) -> str:
        return self("ticks", tick, "turns", agent, **query)


class NoLinks(Links):
    """For a page that stands alone. A template shows plain text where an address is empty."""

    def __call__(self, /, *parts: object, **query: object) -> str:
        return ""
