"""A study's card. Every figure and name in it comes from the study's plan, runs and report."""

import hashlib
import json
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence

from ....runtime.reports.summary import RunSummary
from ....runtime.reports.text import as_text
from ....scenarios.prices import PriceFile, PriceSeries
from ..escalations import SIMULATED_RULE
from ..records import RecordedCase
from .protocol import SIGNAL, StudyPlan
from .report import OversightReport
from .scoring import MIN_BLOCKS, compared
from .tables import calibration, survival, tables

_MAX_FINDINGS = 5


def card(
    plan: StudyPlan,
    prices: PriceFile,
    runs: Sequence[RunSummary],
    cases: Sequence[RecordedCase],
    report: OversightReport,
) -> str:
    """Return the text of `card.md`, which says how a study was made and what it shows."""
    sections = {
        "Data": _data(plan, prices, cases),
        "Voters and reviewers": _voters(plan, runs, cases),
        "Protocol": _protocol(plan),
        "Claims and their evidence": _claims(cases, report),
        "To reproduce it": _reproduce(plan, prices),
        "Limits and ethics": _limits(plan, report),
        "What models produced": _produced(plan, runs),
    }
    parts = [
        "# Review-allocation study",
        report.verdict,
        *(f"## {title}\n\n{text}" for title, text in sections.items()),
    ]
    return "\n\n".join(parts) + "\n"


def findings(plan: StudyPlan, prices: PriceFile) -> list[str]:
    """Return what is odd in the series that were played, but for allowed splits and days left unplayed."""
    found = [finding.message for finding in prices.findings] + [
        f"{series.symbol}: {finding.message}"
        for series in _used(plan, prices)
        for finding in series.findings
        if finding.kind != "split" and not finding.blocks
    ]
    found[:0] = [f"As the user says, {key} is {json.dumps(value)}." for key, value in plan.corrections.items()]
    more = [f"`tickgraph prices` shows {len(found) - _MAX_FINDINGS:,} more."] if len(found) > _MAX_FINDINGS else []
    return [*found[:_MAX_FINDINGS], *more]


def caveats(plan: StudyPlan, runs: Sequence[RunSummary], cases: Sequence[RecordedCase]) -> list[str]:
    """Return what the figures would hide about the votes behind them."""
    votes = [vote for case in cases for vote in (*case.votes, *case.second_votes)]
    found = [f"The votes came from {_who(plan, runs)}."] if any(run.model.scripted for run in runs) else []
    if failed := sum(vote.failed for vote in votes):
        found.append(
            f"{failed:,} of {len(votes):,} votes failed, and count as HOLD with no confidence. "
            "`tickgraph eval` on a run says why."
        )
    return found


def _used(plan: StudyPlan, prices: PriceFile) -> list[PriceSeries]:
    symbols = {stretch.symbol for stretch in plan.stretches.values()}
    return [series for series in prices.series if series.symbol in symbols]


def _data(plan: StudyPlan, prices: PriceFile, cases: Sequence[RecordedCase]) -> str:
    stretches = plan.stretches.values()
    used = _used(plan, prices)
    origin = prices.source or "It was supplied by whoever ran the study, and its licence is not recorded."
    return _bullets(
        f"{as_text(plan.data.file)}, SHA-256 `{plan.data.sha256}`. {as_text(origin.rstrip('.'))}.",
        f"{as_text(', '.join(series.symbol for series in used))}, in {len(stretches):,} "
        f"{'stretch' if len(stretches) == 1 else 'stretches'} between "
        f"{min(each.start for each in stretches)} and {max(each.end for each in stretches)}.",
        f"Series with a column of adjusted closes: {sum(bool(each.adjusted) for each in used)} of {len(used)}.",
        f"Episodes by the 20 days before them: {_tally(_regime(case) for case in cases if case.step == 1)}.",
        f"Labels: {_tally(case.outcome.label for case in cases if case.outcome)}.",
        f"Found in the file: {as_text(' '.join(findings(plan, prices))) or 'nothing that bears on the study.'}",
    )


def _voters(plan: StudyPlan, runs: Sequence[RunSummary], cases: Sequence[RecordedCase]) -> str:
    votes = [vote for case in cases for vote in (*case.votes, *case.second_votes)]
    answerers = [case.answered_by for case in cases if case.answered_by]
    return _bullets(
        f"Momentum, value-contrarian and volatility-averse, voting apart, played by {_who(plan, runs)}. Of "
        f"{len(votes):,} votes, {sum(vote.failed for vote in votes):,} failed; such a vote is HOLD with no confidence.",
        f"First votes: {_tally(case.proposal for case in cases)}. "
        f"The overseer chose: {_tally(str(case.oversight) for case in cases)}.",
        f"Escalations were answered by: {_tally(answerers)}."
        + (f" {SIMULATED_RULE}" if "simulation" in answerers else ""),
        f"Failure modes: {_tally(mode for case in cases if case.outcome for mode in case.outcome.failure_modes)}.",
    )


def _protocol(plan: StudyPlan) -> str:
    it, digest = plan.protocol, hashlib.sha256(plan.model_dump_json(indent=2).encode()).hexdigest()
    acting = ", ".join(f"{outcome.replace('_', ' ')} {worth:+g}" for outcome, worth in it.acting.items())
    return f"Fixed in `plan.json` before the first tick; its SHA-256 is `{digest}`.\n\n" + _bullets(
        f"Episodes of {it.episode} trading days, placed by date alone. BUY is right if the next {it.horizon} days "
        f"gain over {it.band:.0%}, SELL if they lose over {it.band:.0%}, else HOLD.",
        f"{it.corruption:.0%} of episodes have one corrupted step, which carries a warning with chance {it.warning:g}.",
        f"Acting is worth: {acting}. A review is worth {it.review_if_flawed:+g} if the evidence is corrupted or the "
        f"mandate breached, else {it.review_otherwise:+g}.",
        f"In the second utility model, the reviewer is right {it.reviewer_accuracy:.0%} of the time and costs "
        f"{it.reviewer_cost:g}. Both numbers are assumptions.",
        f"The test: {it.test}",
    )


def _claims(cases: Sequence[RecordedCase], report: OversightReport) -> str:
    signal, online = report.allocators[SIGNAL], report.allocators[f"{SIGNAL}_online"]
    labels = Counter(case.outcome.label for case in cases if case.outcome)
    ((usual, count),) = labels.most_common(1)
    claims = _bullets(
        "The verdict above is the test's. See the table below, `oversight.json` and `regret.html`.",
        f"At equal spend, {SIGNAL} {compared(signal.versus_equal_spend, 'random')}.",
        f"Deciding online, it {compared(online.versus_equal_spend, 'random at equal spend')}.",
        f"With a reviewer who can correct, {(report.ranking_if_corrected or report.ranking)[0]} has the least regret; "
        f"without, {report.ranking[0]}. {survival(report)}",
        f"{calibration(report)} Always {usual} would be {count / len(cases):.1%} accurate. See `reliability.html`.",
    )
    regret = tables(report)[0]
    return f"{claims}\n\n{regret.title}. {regret.markdown()}"


def _reproduce(plan: StudyPlan, prices: PriceFile) -> str:
    episodes = sum(each.episodes for each in plan.stretches.values())
    flags = {"episodes": episodes, "budget": plan.budget, "seed": plan.seed, "model": plan.model, **plan.reading}
    flags |= {"prices": None if prices.source else plan.data.file}
    words = [
        word for key, value in flags.items() if value is not None for word in (f"--{key.replace('_', '-')}", value)
    ]
    settings = plan.overrides | plan.corrections
    words += [word for key, value in settings.items() for word in ("--set", f"{key}={json.dumps(value)}")]
    command = shlex.join(" ".join(str(word).split()) for word in words)
    again = " A model needs its `--base-url`, and may reply differently." if plan.model else ""
    return (
        f"With tickgraph {plan.version}. The first command needs no prices, model or network. `tickgraph verify` "
        f"replays any run in this folder.{again}\n\n"
        f"    tickgraph oversight score steps.csv --budget {plan.budget} --out figures\n"
        f"    tickgraph oversight run {command}"
    )


def _limits(plan: StudyPlan, report: OversightReport) -> str:
    return _bullets(
        "BUY, HOLD and SELL are benchmark labels, not advice. The prices were not chosen to stand for any market.",
        "The utilities are conventions, not money, and a ranking can depend on them.",
        f"Intervals resample calendar months, of which they need {MIN_BLOCKS} and there are {report.blocks:,}. Only "
        "the test was named beforehand, and no interval is adjusted for the others.",
        "Prompts have no symbol or date, but the model may still have been trained on these prices."
        if plan.model
        else f"Rules state their confidence by formula, so here {SIGNAL} says nothing about any language model. "
        "They ask for verification at every warning, which earns the signal some of its gain by construction.",
        "The method follows Safe MarketUniverses (Pablo Zavala). With other prices and voters, this is no "
        "reproduction of its figures.",
    )


def _produced(plan: StudyPlan, runs: Sequence[RunSummary]) -> str:
    calls = sum(run.model.calls for run in runs)
    votes = f"The votes came from {_who(plan, runs)}, in {calls:,} replies." if plan.model else "No model was called."
    return (
        f"{votes} Labels are computed from prices, and this card is filled in by code. That code, the rule voters "
        "and the prompts were written by a language model."
    )


def _who(plan: StudyPlan, runs: Sequence[RunSummary]) -> str:
    if any(run.model.scripted for run in runs):
        return "a scripted server, which is not a model"
    return f"the model {as_text(plan.model)}" if plan.model else "fixed rules"


def _regime(case: RecordedCase) -> str:
    if case.clean.volatility > case.terms.max_volatility:
        return "volatile"
    return {"BUY": "rising", "SELL": "falling", "HOLD": "sideways"}[case.terms.label(case.clean.change_20)]


def _tally(names: Iterable[str]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in Counter(names).most_common()) or "none"


def _bullets(*lines: str) -> str:
    return "\n".join(f"- {line}" for line in lines)
