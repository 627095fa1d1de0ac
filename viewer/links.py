"""The address of every view of a run."""

from dataclasses import dataclass
from urllib.parse import quote, urlencode


def address(*parts: object, **query: object) -> str:
    """Return the address with this path and query. Parameters that are empty are left out."""
    given = urlencode({key: value for key, value in query.items() if value not in (None, "")})
    return "/" + "/".join(quote(str(part), safe=":", errors="replace") for part in parts) + (given and f"?{given}")


@dataclass(frozen=True)
class Links:
    """Makes the addresses of one run: call it with the rest of a path, and a query as keywords."""

    run: str

    def __call__(self, /, *parts: object, **query: object) -> str:
        return address("runs", self.run, *parts, **query)

    def tick(self, tick: int, /, **query: object) -> str:
        """Return the address of a tick."""
        return self("ticks", tick, **query)

    def turn(self, tick: int, agent: str, /, **query: object) -> str:
        """Return the address of an agent's or a cohort's turn."""
        return self("ticks", tick, "turns", agent, **query)


class NoLinks(Links):
    """For a page that stands alone. A template shows plain text where an address is empty."""

    def __call__(self, /, *parts: object, **query: object) -> str:
        return ""
