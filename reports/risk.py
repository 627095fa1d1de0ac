"""`risk.json`: profit and loss, drawdown and slippage, what the risk gate did, and the market's diagnostics."""

from pydantic import BaseModel

from ..checkpoints.runfile import RunFile
from ..scenarios.feature import features
from .diagnostics.report import Diagnostics, diagnose
from .performance import AssetRecord, Performance, asset_records, performance


class GateRecord(BaseModel):
    """Counts by reason."""

    rejected: dict[str, int]
    resized: dict[str, int]
    overrides: dict[str, int]
    """The times that an account went into breach."""


class RiskReport(BaseModel, extra="allow"):
    """The content of `risk.json`. A feature's section is a further field, under the feature's name."""

    roles: dict[str, Performance]
    cohorts: dict[str, Performance]
    assets: dict[str, AssetRecord]
    gate: GateRecord
    diagnostics: Diagnostics


def risk_report(file: RunFile) -> RiskReport:
    """Return the report on a run's committed ticks."""

    def counts(kind: str) -> dict[str, int]:
        query = """select json_extract(data, '$.reason'), sum(coalesce(json_extract(data, '$.orders'), 1))
            from events where kind = ? group by 1"""
        return dict(file.rows(query, [kind]))

    groups = performance(file)
    gate = GateRecord(rejected=counts("rejected"), resized=counts("resized"), overrides=counts("override"))
    return RiskReport(
        roles=groups["role"],
        cohorts=groups["name"],
        assets=asset_records(file),
        gate=gate,
        diagnostics=diagnose(file),
        **{feature.folder.name: section for feature in features() if (section := feature.report(file))},
    )
