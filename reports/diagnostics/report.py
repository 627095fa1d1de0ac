"""The `diagnostics` of `risk.json`."""

from typing import Literal

from pydantic import BaseModel, Field

from ...checkpoints.runfile import RunFile
from .distribution import Distribution, distribution
from .episodes import Episodes, Excursion, Kind, excursions
from .flows import Flows
from .halts import HaltPeriod, halts
from .herding import Herding, herding
from .paths import price_path
from .quality import Quality, quality
from .stylised import Facts, Returns, stylised_facts


class AssetDiagnostics(Quality):
    """One asset's quality, and the statistics of its returns."""

    forced_volume: int
    """Shares traded by orders that the risk gate sent for accounts in breach."""
    returns: Returns


class Crowd(BaseModel):
    """How a set of traders moved together, and how they fared."""

    herding: Herding | None
    """None for market makers, and for groups too small to have any."""
    pnl: Distribution | None


class Diagnostics(BaseModel):
    """A figure that the run is too short or too quiet to give is None."""

    market: Quality
    """The mean over the assets."""
    assets: dict[str, AssetDiagnostics] = Field(min_length=1)
    crashes: Episodes
    bubbles: Episodes
    halts: list[HaltPeriod]
    traders: Crowd
    """All but the market makers."""
    cohorts: dict[str, Crowd]

    @property
    def forced_volume(self) -> int:
        """The shares that forced orders traded, in all assets."""
        return sum(asset.forced_volume for asset in self.assets.values())

    def facts(self, series: Literal["mid", "value"]) -> Facts:
        """Return the stylised facts of the mid price or of the true value, as a mean over the assets."""
        return Facts.mean_of([getattr(asset.returns, series) for asset in self.assets.values()])

    def episodes(self) -> list[tuple[Kind, Excursion]]:
        """Return the crashes and bubbles that are listed, earliest first."""
        kinds: dict[Kind, Episodes] = {"crash": self.crashes, "bubble": self.bubbles}
        listed = [(kind, episode) for kind, found in kinds.items() for episode in found.deepest]
        return sorted(listed, key=lambda each: each[1].start)


def diagnose(file: RunFile) -> Diagnostics:
    """Return the diagnostics of a run's committed ticks."""
    flows, stops = Flows(file), halts(file)
    assets, crashes, bubbles = {}, [], []
    for asset, symbol in file.rows("select id, symbol from assets order by id"):
        path = price_path(file, asset, (halt for halt in stops if halt.symbol == symbol))
        assets[symbol] = AssetDiagnostics(
            **dict(quality(path, flows.net_buying[:, asset])),
            forced_volume=int(flows.forced_volume[asset]),
            returns=stylised_facts(path),
        )
        crashes.append(Episodes.among(excursions(symbol, path, "crash")))
        bubbles.append(Episodes.among(excursions(symbol, path, "bubble")))
    pnl, herds = flows.pnl(), {name: herding(seen) for name, seen in flows.sides_by_group.items()}
    return Diagnostics(
        market=Quality.mean_of(list(assets.values())),
        assets=assets,
        crashes=Episodes.together(crashes),
        bubbles=Episodes.together(bubbles),
        halts=stops,
        traders=Crowd(herding=herding(flows.sides), pnl=distribution(pnl[flows.is_trader])),
        cohorts={
            name: Crowd(herding=herds.get(name), pnl=distribution(pnl[members]))
            for name, members in flows.groups.items()
        },
    )
