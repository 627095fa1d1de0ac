"""A run's models, and what its turns share in using them."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping

from langchain_core.language_models import BaseChatModel

from ...checkpoints.errors import RunError
from ...checkpoints.journal import Journal
from ..budget import BudgetGate
from ..faults import Faults
from .endpoint import Endpoint
from .environment import other_keys, redacted, variable
from .settings import ModelSettings
from .wording import Wording

HALT_GRACE_SECONDS = 10
"""Seconds that a halted run waits for what is in flight."""


class HaltedError(Exception):
    """The run was interrupted, so a turn is dropped unfinished. A resume takes it again from the journal."""


class Models:
    """A run's endpoints, journal and budget, and the switch that halts all its model calls."""

    def __init__(
        self,
        journal: Journal,
        faults: Faults,
        budget: BudgetGate,
        settings: Mapping[str, ModelSettings],
        given: Mapping[str, BaseChatModel] | None = None,
    ) -> None:
        """Take each model's `settings`, and the models that were `given` as Python objects, both by alias."""
        self.journal = journal
        self.faults = faults
        self.budget = budget
        self.settings = settings
        self.wording = Wording()
        self.offline = False
        """Whether only the journal may answer, as in a replay."""
        self.is_examined = False
        """Whether this is an exam. A failed turn would lower its score, so a server's failure stops the run instead."""
        self.running_turns: defaultdict[str, set[object]] = defaultdict(set)
        """For each own agent, its turns whose code has not returned."""
        self.further_secrets: set[str] = set()
        """What has been passed on to a program, which may quote it."""
        self._given = given or {}
        self._endpoints: dict[str, Endpoint] = {}
        self._lock = threading.Lock()
        self._halted = threading.Event()
        self._halted_at = 0.0
        self._reason: BaseException = HaltedError()

    def endpoint(self, alias: str) -> Endpoint:
        """Return a model's endpoint, which is made on first use. Raise `RunError` if the run is `offline`."""
        if self.offline:
            raise RunError("the journal holds no reply to a request that the replay makes")
        with self._lock:
            if alias not in self._endpoints:
                self._endpoints[alias] = Endpoint(
                    self.settings[alias], self._given.get(alias), self.raise_if_grace_is_over
                )
            return self._endpoints[alias]

    def redact(self, text: str) -> str:
        """Return the text without any API key that the run or the environment knows."""
        for endpoint in list(self._endpoints.values()):
            text = endpoint.redact(text)
        keys = [variable(settings.api_key_env) for settings in self.settings.values()]
        return redacted(text, [*keys, *other_keys(), *self.further_secrets])

    def halt(self, reason: BaseException | None = None) -> None:
        """Let the calls in flight be journalled, and start no more."""
        if not self._halted.is_set():
            self._reason, self._halted_at = reason or self._reason, time.monotonic()
            self._halted.set()

    def lift_halt(self) -> None:
        """Let calls start again."""
        self._reason = HaltedError()
        self._halted.clear()

    def pause(self, seconds: float = 0) -> None:
        """Wait, unless the run is halted: then raise the reason."""
        if self._halted.wait(seconds):
            raise self._reason

    def raise_if_grace_is_over(self) -> None:
        """Raise the reason for a halt once its grace is over, so that Ctrl-C need not wait out a call that hangs."""
        if self._halted.is_set() and time.monotonic() - self._halted_at > HALT_GRACE_SECONDS:
            raise self._reason
