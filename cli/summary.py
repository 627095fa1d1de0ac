"""A run in a few lines, ending with what to do next."""

from pathlib import Path

from rich.console import Console
from rich.text import Text

from tickgraph import Question, RunSummary

from ..checkpoints.runfile import FILE_NAME, reading
from ..evals.analysis import Analysis, analysis_of
from ..runtime.installed import MissingWorkflowError, workflow_named, workflow_of
from ..runtime.reports.summary import FINISHED, ModelUsage, dollars
from ..runtime.reports.text import counted
from ..runtime.trust import listed
from ..runtime.workflow import Workflow
from .terminal import indented, out, plain, print_json, print_tables, short

_COLOURS = {"completed": "green", "running": "cyan", "failed": "red"}


def status_text(run: RunSummary) -> Text:
    """Return a run's status in its colour."""
    return Text(run.status, style=f"bold {_COLOURS.get(run.status, 'yellow')}")


def analysis_in(folder: Path) -> Analysis:
    """Return the analysis for the run in a folder, or for a batch's runs, which are all of one workflow."""
    path = next(path for depth in ("", "*/", "*/*/") for path in folder.glob(depth + FILE_NAME))
    with reading(path.parent) as file:
        return analysis_of(workflow_of(file))


def _analysis_for(run: RunSummary) -> Analysis:
    """Return the analysis of a run's workflow. If that is not installed, return the default, to show what can be."""
    try:
        workflow = workflow_named(run.workflow)
    except MissingWorkflowError:
        workflow = Workflow(run.workflow, package="")  # the run's warnings say what to install
    return analysis_of(workflow)


def print_summary(run: RunSummary, as_json: bool) -> None:
    """Print a run's status, results, open question and next steps, or else its JSON."""
    if as_json:
        print_json(run.model_dump(mode="json"))
        return
    out.print(plain(f"{run.scenario}, seed {run.seed}: ") + status_text(run))
    analysis = _analysis_for(run)
    totals = [(run.planned_ticks, "tick"), (run.decisions, "decision")]
    totals += [(getattr(run, name), noun) for name, noun in analysis.workflow.totals.items() if hasattr(run, name)]
    done = ", ".join(counted(*total) for total in totals)
    out.print(f"{run.ticks:,} of {done}. Digest {run.digest[:16] or 'none yet'}.")
    if origin := run.forked_from:
        reused = "" if origin.fresh else " Its later replies and answers are reused where the same is asked."
        out.print(plain(f"Forked from {short(origin.run)} at tick {origin.tick:,}.{reused}"))
    if run.model.attempts or run.model.failed_turns or run.model.unmetered:
        _print_usage(run.model)
    for result in analysis.results(run):
        if isinstance(result, str):
            out.print(plain(f"\n{result}"))
        else:
            print_tables([result])
    if run.error:
        out.print(indented(run.error, "red"))
    for warning in run.warnings:
        out.print(plain(warning, "yellow"))
    if run.pending:
        print_question(run.pending, analysis, out)
    if run.stakes and run.stakes.all():
        out.print()
        out.print(indented(f"Going on would:\n{listed(run.stakes.all())}", "dim" if run.stakes.trusted else "yellow"))
        if not run.stakes.trusted:
            out.print("You have not agreed to this. If you do, add --trust to the command.", style="yellow")
    out.print()
    steps = _next_steps(run, analysis)
    width = max(len(command) for command, _ in steps)
    for command, purpose in steps:
        out.print(plain(f"  {command:<{width}}") + plain(f"  # {purpose}", "dim"))


def print_question(question: Question, analysis: Analysis, console: Console) -> None:
    """Print a question with its evidence, what rejecting it does, and what may be edited."""
    console.print(plain(f"\nTick {question.tick} needs an approval ({question.kind.replace('_', ' ')})", "bold"))
    console.print(plain(question.summary.strip()))
    if evidence := analysis.evidence(question):
        console.print(plain(f"Evidence: {evidence}"))
    console.print(plain(f"If rejected: {question.if_rejected}", "dim"))
    if question.editable:
        console.print(plain(f"You can edit: {', '.join(question.editable)}", "dim"))


def _print_usage(model: ModelUsage) -> None:
    out.print(model.in_words())
    unknowns = [counted(model.unanswered, "attempt") + " got no answer and may be billed"] if model.unanswered else []
    unknowns += ["your own code may have used a client of its own"] if model.unmetered else []
    if unknowns:
        replies = f" The replies cost {dollars(model.replies_cost_usd)}." if model.replies_cost_usd else ""
        out.print(f"The cost is unknown because {', and '.join(unknowns)}.{replies}")
    if model.inherited_calls:
        cost = dollars(model.inherited_cost_usd)
        out.print(
            f"Of those, {model.inherited_calls:,} calls (cost {cost}) were the parent's, and were not made again."
        )


def _next_steps(run: RunSummary, analysis: Analysis) -> list[tuple[str, str]]:
    folder = short(run.run)
    if run.status in FINISHED:
        parents = [short(run.forked_from.run)] if run.forked_from and Path(run.forked_from.run).is_dir() else []
        return [
            *((f"tickgraph compare {parent} {folder}", "what the change did") for parent in parents),
            *((f"{step.command} {short(step.path)}", step.purpose) for step in analysis.next_steps(Path(run.run))),
            (f"tickgraph eval {folder}", "score the agents"),
            (f"tickgraph verify {folder}", "replay it and compare"),
        ]
    if run.status == "running":
        return [(f"tickgraph status {folder}", "look again")]
    if run.pending:
        approve = f"tickgraph approve {folder}"
        edit = [(f"{approve} --set KEY=VALUE", "approve with an edit")] if run.pending.editable else []
        return [(approve, "approve and resume"), *edit, (f"{approve} --reject", "add --note TEXT to say why")]
    if run.status == "waiting":
        return [(f"tickgraph mcp {folder}", "have your MCP client start this: it is the client's turn")]
    return [(f"tickgraph resume {folder}", "resume from where it stopped")]
