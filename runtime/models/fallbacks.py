"""The ways in which a model was asked otherwise than its settings say. Each reply stores its own."""

from collections import Counter
from collections.abc import Iterable

from ...checkpoints.runfile import RunFile
from ..reports.result import Result
from ..reports.text import counted

FALLBACKS = "tickgraph_fallbacks"
"""The key of a reply's `response_metadata` that lists their kinds."""

JSON_MODE = "json_mode"
SHORTER_REPLY = "shorter_reply"
PROMPT_CUT = "prompt_cut"
WITHOUT = "without_"
"""The start of the kind for a parameter that was left out, as in `without_temperature`."""

_EXPLANATIONS = {
    JSON_MODE: "was asked in JSON mode for {calls}, because its server rejects native tools.",
    SHORTER_REPLY: "was asked with a lower `max_tokens` for {calls}, because its server had no room for more.",
    PROMPT_CUT: "seems to have been shown only part of the prompt in {calls}, because Ollama cuts what does not fit "
    "its context. Name it as ollama:NAME, or raise the server's OLLAMA_CONTEXT_LENGTH.",
}


class Fallback(Result):
    """How many of a model's replies came about in one such way."""

    model: str
    kind: str
    """`json_mode`, `shorter_reply`, `prompt_cut`, or `without_` and a parameter."""
    calls: int

    def describe(self) -> str:
        """Return it as a sentence."""
        calls, parameter = counted(self.calls, "call"), self.kind.removeprefix(WITHOUT)
        if self.kind in _EXPLANATIONS:
            return f"{self.model} {_EXPLANATIONS[self.kind].format(calls=calls)}"
        return f"{self.model} was asked without `{parameter}` for {calls}, because its server rejects that."


def fallbacks_in(file: RunFile, where: str = "true", parameters: tuple[object, ...] = ()) -> list[Fallback]:
    """Return the fallbacks of those of a run's replies for which the SQL `where` holds."""
    query = f"""select model, cast(kinds.value as text), count(*) from model_calls, json_each(
            iif(instr(reply, '{FALLBACKS}') and json_valid(reply), reply, '{{}}'), '$.response_metadata.{FALLBACKS}'
        ) as kinds where {where} group by 1, 2 order by 1, 2"""
    return [Fallback(model=model, kind=kind, calls=calls) for model, kind, calls in file.rows(query, parameters)]


def pooled(groups: Iterable[Iterable[Fallback]]) -> list[Fallback]:
    """Return the fallbacks of several runs, added up."""
    calls: Counter[tuple[str, str]] = Counter()
    for each in (each for group in groups for each in group):
        calls[each.model, each.kind] += each.calls
    return [Fallback(model=model, kind=kind, calls=count) for (model, kind), count in sorted(calls.items())]
