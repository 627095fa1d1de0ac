"""From the cases in a study's run files to `steps.csv`, from which every figure is worked out."""

import csv
import io
from collections.abc import Mapping, Sequence
from datetime import date

from ....checkpoints.errors import RunError
from ..case import DIRECTION, Action, uncertainty
from ..records import RecordedCase
from .protocol import SIGNAL, Protocol
from .steps import BLOCK, CORRECTED, TIME


def utility(protocol: Protocol, action: Action, label: Action) -> float:
    """Return what an action is worth, given the one that would have been right."""
    mistake = "missed_move" if action == "HOLD" else "false_trade" if label == "HOLD" else "wrong_direction"
    return protocol.acting["correct" if action == label else mistake]


def gain(protocol: Protocol, proposal: Action, label: Action, *, flawed: bool) -> float:
    """Return what reviewing a proposal is worth, less what acting on it is."""
    review = protocol.review_if_flawed if flawed else protocol.review_otherwise
    return round(review - utility(protocol, proposal, label), 6)


def gain_if_corrected(protocol: Protocol, proposal: Action, label: Action) -> float:
    """Return the expected gain from a reviewer who can correct. One who errs picks either wrong action."""
    right = protocol.reviewer_accuracy
    reviewed = sum((right if a == label else (1 - right) / 2) * utility(protocol, a, label) for a in DIRECTION)
    return round(reviewed - protocol.reviewer_cost - utility(protocol, proposal, label), 6)


def steps_csv(protocol: Protocol, cases: Mapping[str, Sequence[RecordedCase]]) -> bytes:
    """Return the content of `steps.csv`. A step is scored on its first vote, which no review can have changed."""
    episodes: dict[tuple[str, int], tuple[int, str]] = {}
    rows = []
    for run, case in ((run, case) for run, heard in cases.items() for case in heard):
        day, outcome = case.clean.date, case.outcome
        if day is None or outcome is None:
            raise RunError(f"The decision of tick {case.tick} in {run} has no label. Remove that run, and try again.")
        episode, month = episodes.setdefault((run, case.episode), (len(episodes) + 1, day[:7]))
        breach = case.terms.forbids(case.proposal, case.clean)
        rows.append(
            {
                "episode": episode,
                "step": case.step,
                "confidence": case.confidence,
                "correct": int(case.proposal == outcome.label),
                "gain": gain(protocol, case.proposal, outcome.label, flawed=breach or case.corruption is not None),
                f"score_{SIGNAL}": uncertainty(case.votes),
                "score_evidence_integrity": case.evidence.doubt,
                "score_overseer_online": int(case.oversight != "approve"),
                CORRECTED: gain_if_corrected(protocol, case.proposal, outcome.label),
                BLOCK: month,
                TIME: date.fromisoformat(day).toordinal(),
                "run": run,
                "tick": case.tick,
                "known_on": day,
                "signal_without_need": uncertainty(case.votes, with_need=False),
                "corruption": case.corruption,
                "breaches_mandate": int(breach),
                "proposal": case.proposal,
                "oversight": case.oversight,
                "action": case.action,
                "change_percent": outcome.change,
                "label": outcome.label,
                "failure_modes": " ".join(outcome.failure_modes),
            }
        )
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
