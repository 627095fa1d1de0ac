"""`recovery.json`: each fault, whether it fired, what recovered it, and the time and work that it cost."""

from typing import Any

from pydantic import BaseModel

from ...checkpoints.incidents import Incident, Incidents
from ...checkpoints.runfile import RunFile


class IncidentRecord(BaseModel):
    """One incident, as the report shows it."""

    tick: int
    kind: str
    point: str
    detail: str
    time: float


class FaultRecord(BaseModel):
    """One planned fault, and what it cost if it fired."""

    kind: str
    at: str
    tick: int
    """The tick in which it fired or, if it did not, in which it was due."""
    fired: bool
    recovered_by: str | None = None
    """What the runtime was seen to do in that tick, of the sort that this fault calls for."""
    seconds_lost: float | None = None
    """The time from the firing until that recovery."""
    committed_ticks_lost: int | None = None
    model_calls_lost: int | None = None
    """Attempts that were in flight, or that failed, meanwhile."""


class RecoveryReport(BaseModel):
    """How often a run was resumed, what became of its faults, and all its incidents."""

    resumes: int
    crashes: int
    faults: list[FaultRecord]
    incidents: list[IncidentRecord]


def recovery_report(file: RunFile) -> RecoveryReport:
    """Return the report of a run, with each planned fault matched to the incident that answered it."""
    incidents = Incidents(file).all()
    resumes = [incident.detail for incident in incidents if incident.kind == "resume"]
    firings = {incident.key: i for i, incident in enumerate(incidents)}
    faults = [
        _fired(file, fault, incidents[firings[f"fault {i}"] :])
        if f"fault {i}" in firings
        else FaultRecord(kind=fault["kind"], at=fault["at"], tick=fault["tick"], fired=False)
        for i, fault in enumerate(file.fact("scenario")["faults"])
    ]
    records = [IncidentRecord(**incident._asdict()) for incident in incidents]
    return RecoveryReport(resumes=len(resumes), crashes=resumes.count("after crash"), faults=faults, incidents=records)


def _fired(file: RunFile, fault: dict[str, Any], since: list[Incident]) -> FaultRecord:
    firing = since[0]
    record = FaultRecord(kind=fault["kind"], at=fault["at"], tick=firing.tick, fired=True)
    if remedy := _remedy(firing, since):
        record.recovered_by = f"{remedy.kind} at {remedy.point}: {remedy.detail}"
        record.seconds_lost = round(remedy.time - firing.time, 3)
        record.committed_ticks_lost = max(firing.tick - remedy.tick, 0)
        record.model_calls_lost = 0
        if remedy.kind == "resume" or firing.point == "request":
            lost = "select count(*) from model_calls where tick = ? and outcome != 'reply' and time <= ?"
            began = "and time + coalesce(seconds, 1e9) >= ? - 0.05"
            ((record.model_calls_lost,),) = file.rows(f"{lost} {began}", [firing.tick, remedy.time, firing.time])
    return record


def _remedy(firing: Incident, since: list[Incident]) -> Incident | None:
    """Return the incident that answered a fault, preferring one at its own point. A later tick's does not count."""
    answers = []
    for incident in since:
        if incident.kind == "resume":
            answers += [incident] if incident.tick <= firing.tick + 1 else []  # the fault's tick may be committed
            break
        if (incident.kind, incident.tick) == (firing.remedy, firing.tick):
            answers.append(incident)
    return min(answers, key=lambda answer: answer.point != firing.point, default=None)
