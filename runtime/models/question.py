"""A prompt that takes one answer, such as a vote. A reply that gives two has given none."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .endpoint import Prompt
from .replies import SentCall, read_arguments


@dataclass(frozen=True)
class Question(Prompt):
    """A prompt that one call of its only tool answers."""

    contradiction: Callable[[Mapping[str, Any]], str | None] = lambda _: None
    """Given a call's arguments, which are not yet validated, it returns how they contradict each other, if they do."""

    def without_contradictions(self, calls: Sequence[SentCall]) -> list[SentCall]:
        """Return a reply's calls, with none left to run if they disagree."""
        name = self.tools[0]["function"]["name"]
        read = [read_arguments(call.arguments) for call in calls if call.name == name and not call.problem]
        answers = [arguments for arguments, problem in read if not problem]
        if any(answer != answers[0] for answer in answers):
            problem: str | None = f"the reply holds calls of {name} that disagree; send only the one that you mean"
        else:
            problem = self.contradiction(answers[0]) if answers else None
        return [call._replace(problem=call.problem or problem) for call in calls]
