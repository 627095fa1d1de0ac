"""`recovery.json`: what happened to the process, apart from what happened in the market."""

from pydantic import BaseModel

from ..checkpoints.incidents import Incidents
from ..checkpoints.runfile import RunFile


class IncidentRecord(BaseModel):
    tick: int
    kind: str
    detail: str
    time: float


class RecoveryReport(BaseModel):
    resumes: int
    crashes: int
    incidents: list[IncidentRecord]


def recovery_report(file: RunFile) -> RecoveryReport:
    incidents = [IncidentRecord(**incident._asdict()) for incident in Incidents(file).all()]
    resumes = [incident.detail for incident in incidents if incident.kind == "resume"]
    return RecoveryReport(resumes=len(resumes), crashes=resumes.count("after crash"), incidents=incidents)
