"""The narrative's section on surveillance."""

from ...checkpoints.runfile import RunFile
from ...reports.narrative_sections import MOST_TOLD
from ...runtime.reports.text import as_text, bullets, counted
from .alerts import Alert, alerts, evidence_in_words
from .score import surveillance_report


def surveillance_section(file: RunFile) -> list[str]:
    """Return the Markdown blocks that tell the score and the first alerts, or none if surveillance did not run."""
    if (score := surveillance_report(file)) is None:
        return []
    caught = f"It detected {score.detected:,} of {counted(score.manipulators, 'manipulator')}"
    delay = f", after {score.ticks_to_detection:g} ticks on average" if score.detected else ""
    summary = f"{caught}{delay}, and contained {score.contained:,}." if score.manipulators else "Nobody manipulated."
    summary += f" It accused {score.false_alarms:,} of {counted(score.honest_agents, 'honest agent')}."
    raised = [_alert(alert) for alert in alerts(file, 1, MOST_TOLD)]
    ((total,),) = file.rows("select count(*) from events where kind = 'alert'")
    return ["## Surveillance", summary, bullets(raised, total, "Later alerts are in events.jsonl.") or "No alerts."]


def _alert(alert: Alert) -> str:
    fate = "" if alert.contained is None else f", and contained at tick {alert.contained:,}"
    charge = f"{alert.agent} was accused of {alert.scheme.replace('_', ' ')} in {alert.symbol}{fate}"
    return as_text(f"Tick {alert.tick}: {charge}. Evidence: {evidence_in_words(alert.evidence)}.")
