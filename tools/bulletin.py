"""What has been made public besides prices: headlines with their signals, and the regime."""

from dataclasses import dataclass, field

from ..scenarios.traders import MAX_DELAY

NEWS_LIFE = 10
"""Ticks for which an agent is shown a story, from when it reaches that agent."""


@dataclass(frozen=True)
class Signal:
    """What a headline is taken to mean for one asset."""

    symbol: str
    direction: int
    """1 for good news, -1 for bad."""
    size: float
    """The expected move, as a fraction of the price."""
    confidence: float
    evidence: str
    """The words of the headline that it rests on, quoted exactly."""


@dataclass(frozen=True)
class Story:
    """A headline, with the tick in which it came out and the signals that were read in it."""

    tick: int
    text: str
    signals: list[Signal]


@dataclass(frozen=True)
class Regime:
    """The state of the market as the detector sees it, from the tick `since`."""

    since: int = 0
    flags: list[str] = field(default_factory=list)
    """Any of `volatile`, `illiquid` and `correlated`."""

    @property
    def label(self) -> str:
        """Its flags in words."""
        return " and ".join(self.flags) or "calm"

    def _asdict(self) -> dict[str, object]:
        """For the checkpoint's serialiser, as in `Limits`."""
        return vars(self)


@dataclass(frozen=True)
class Bulletin:
    """It reaches back as far as the slowest agent can lag."""

    stories: list[Story] = field(default_factory=list)
    regimes: list[Regime] = field(default_factory=lambda: [Regime()])

    def stories_at(self, tick: int) -> list[Story]:
        """Return the stories that are current for an agent whose news has reached this tick."""
        return [story for story in self.stories if tick - NEWS_LIFE < story.tick <= tick]

    def regime_at(self, tick: int) -> Regime:
        """Return the regime that held in this tick."""
        return next((regime for regime in reversed(self.regimes) if regime.since <= tick), Regime())

    def updated(self, tick: int, stories: list[Story], regime: Regime) -> "Bulletin":
        """Return it with this tick's stories and regime, and without what no agent can still be shown."""
        recent = [story for story in self.stories if story.tick > tick - MAX_DELAY - NEWS_LIFE]
        oldest = self.regime_at(tick - MAX_DELAY).since
        regimes = [past for past in self.regimes if oldest <= past.since < regime.since]
        return Bulletin(recent + stories, [*regimes, regime])
