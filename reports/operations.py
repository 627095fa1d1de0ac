"""`recovery.json` and `cost.json`: what it took to run the workflow, apart from what happened in the market."""

from pydantic import BaseModel

from ..checkpoints.incidents import Incidents
from ..checkpoints.runfile import RunFile
from ..runtime.approvals import Approvals
from .summary import ModelUsage, summarise


class IncidentRecord(BaseModel):
    tick: int
    kind: str
    detail: str
    time: float


class RecoveryReport(BaseModel):
    resumes: int
    crashes: int
    incidents: list[IncidentRecord]


class CostReport(BaseModel):
    model: ModelUsage
    cpu_seconds: float
    human_reviews: int


def recovery_report(file: RunFile) -> RecoveryReport:
    incidents = [IncidentRecord(**incident._asdict()) for incident in Incidents(file).all()]
    resumes = [incident.detail for incident in incidents if incident.kind == "resume"]
    return RecoveryReport(resumes=len(resumes), crashes=resumes.count("after crash"), incidents=incidents)


def cost_report(file: RunFile) -> CostReport:
    return CostReport(
        model=summarise(file).model,
        cpu_seconds=round(file.rows("select total(cpu_seconds) from ticks")[0][0], 3),
        human_reviews=sum(decision.by == "person" for _, decision in Approvals(file).decided()),
    )
