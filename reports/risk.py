"""`risk.json`: profit and loss, drawdown and slippage, what the risk gate did, and the market's diagnostics."""

from pydantic import BaseModel, Field

from ..checkpoints.runfile import RunFile
from .diagnostics.report import Diagnostics, diagnose
from .performance import AssetRecord, Performance, asset_records, performance
from .surveillance import SurveillanceReport, surveillance_report


class GateRecord(BaseModel):
    """Counts by reason."""

    rejected: dict[str, int]
    resized: dict[str, int]
    overrides: dict[str, int]
    """The times that an account went into breach."""


class RiskReport(BaseModel):
    roles: dict[str, Performance]
    cohorts: dict[str, Performance]
    assets: dict[str, AssetRecord]
    gate: GateRecord
    diagnostics: Diagnostics
    surveillance: SurveillanceReport | None = Field(None, exclude_if=lambda report: report is None)


def risk_report(file: RunFile) -> RiskReport:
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
        surveillance=surveillance_report(file),
    )
