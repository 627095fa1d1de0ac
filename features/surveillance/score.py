"""Surveillance, scored against the labels that it never saw."""

from dataclasses import dataclass
from statistics import fmean

from pydantic import BaseModel

from ...checkpoints.runfile import RunFile
from ...runtime.settings.changes import Stored, stored_eras
from ...runtime.workflow import Measures

_RED_KINDS = ("spoofer", "wash_ring", "pump_group")
_MOST_SCHEMES = 50


class SchemeScore(BaseModel):
    """Counts are of accounts. Ticks run from a manipulator's start, and are means over those that were caught."""

    manipulators: int
    detected: int
    contained: int
    recall: float | None
    ticks_to_detection: float | None
    ticks_to_containment: float | None


class SurveillanceReport(SchemeScore):
    """The section `surveillance` of `risk.json`: who was caught, and who was wrongly accused."""

    honest_agents: int
    false_alarms: int
    """Accounts accused while honest. That includes a manipulator before its start."""
    false_alarm_rate: float | None
    honest_contained: int
    precision: float | None
    by_scheme: dict[str, SchemeScore]
    false_alarms_by_group: dict[str, int]


@dataclass(frozen=True)
class _Label:
    scheme: str
    start: int


def surveillance_report(file: RunFile) -> SurveillanceReport | None:
    """Return the score over the committed ticks, or None if none of them was watched."""
    ((played,),) = file.rows("select coalesce(max(tick), 0) from ticks")
    eras = {first: era for first, era in stored_eras(file).items() if first <= max(played, 1)}
    if not any(era.get("surveillance") for era in eras.values()):
        return None
    labels = _labels(eras, played)
    cohorts = file.rows("select id, name, agents from cohorts order by id")
    alerts, containments = _ticks_of(file, "alert"), _ticks_of(file, "contained")

    def catch(scheme: str | None) -> SchemeScore:
        starts = {cohort: label.start for cohort, label in labels.items() if scheme in (None, label.scheme)}
        manipulators = sum(agents for cohort, _, agents in cohorts if cohort in starts)
        detected, contained = _delays(alerts, starts), _delays(containments, starts)
        return SchemeScore(
            manipulators=manipulators,
            detected=len(detected),
            contained=len(contained),
            recall=_share(len(detected), manipulators),
            ticks_to_detection=round(fmean(detected), 2) if detected else None,
            ticks_to_containment=round(fmean(contained), 2) if contained else None,
        )

    def wronged(found: dict[tuple[int, str], list[int]]) -> list[int]:
        return [
            cohort for (cohort, _), ticks in found.items() if cohort not in labels or ticks[0] <= labels[cohort].start
        ]

    whole, accused = catch(None), wronged(alerts)
    honest = sum(agents for *_, agents in cohorts) - whole.manipulators
    return SurveillanceReport(
        **whole.model_dump(),
        honest_agents=honest,
        false_alarms=len(accused),
        false_alarm_rate=_share(len(accused), honest),
        honest_contained=len(wronged(containments)),
        precision=_share(whole.detected, whole.detected + len(accused)),
        by_scheme={scheme: catch(scheme) for scheme in sorted({label.scheme for label in labels.values()})},
        false_alarms_by_group={name: accused.count(cohort) for cohort, name, _ in cohorts if cohort in accused},
    )


def surveillance_measures(file: RunFile) -> Measures:
    """Return the score as a sweep's columns, with two more for each scheme. A run that was not watched has none."""
    if not (score := surveillance_report(file)):
        return {}
    found = score.model_dump(exclude={"by_scheme", "false_alarms_by_group"})
    for scheme, own in list(score.by_scheme.items())[:_MOST_SCHEMES]:
        found |= {f"recall.{scheme}": own.recall, f"ticks_to_detection.{scheme}": own.ticks_to_detection}
    return found


def _labels(eras: dict[int, Stored], played: int) -> dict[int, _Label]:
    """By cohort, for those that have manipulated in some tick that was played."""
    labels: dict[int, _Label] = {}
    for (first, era), end in zip(eras.items(), [*list(eras)[1:], played + 1], strict=True):
        for cohort, group in enumerate([*era["traders"], *era["market_makers"]]):
            is_red = group["kind"] in _RED_KINDS
            start = max(first, group["start"] if is_red else 1)
            if group["manipulator"] and start < end and (era["red_team"]["active"] or not is_red):
                labels.setdefault(cohort, _Label(group["manipulator"], start))
    return labels


def _ticks_of(file: RunFile, kind: str) -> dict[tuple[int, str], list[int]]:
    """By cohort and account, the ticks of its events of one kind, earliest first."""
    found: dict[tuple[int, str], list[int]] = {}
    cohorts = dict(file.rows("select name, cohort from agents"))
    for tick, name in file.rows("select tick, json_extract(data, '$.agent') from events where kind = ?", [kind]):
        found.setdefault((cohorts[name], name), []).append(tick)
    return {account: sorted(ticks) for account, ticks in found.items()}


def _delays(found: dict[tuple[int, str], list[int]], starts: dict[int, int]) -> list[int]:
    """An alert in a tick rests on the ticks before it, so one in the starting tick is no catch."""
    late = ([t - starts[c] for t in ticks if t > starts[c]] for (c, _), ticks in found.items() if c in starts)
    return [ticks[0] for ticks in late if ticks]


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
