"""What resuming a run would execute and send, and the consent to it that comes with an answer."""

import hashlib
from typing import NamedTuple

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import RunFile
from ..runtime.reports.stakes import stakes_of, untrusted
from ..runtime.trust import Stake, Stakes
from .resuming import obstacle_to_resuming


class ResumeTerms(NamedTuple):
    """Why the viewer cannot resume a run, if it cannot; what resuming involves; and what of that needs consent."""

    obstacle: str | None
    stakes: Stakes
    untrusted: list[Stake]

    @property
    def seal(self) -> str:
        """What a form sends back, so that the user agrees to exactly what the page showed."""
        return hashlib.sha256(ascii(self.untrusted).encode()).hexdigest()


def resume_terms(file: RunFile) -> ResumeTerms:
    """Return what resuming the run from the viewer would involve."""
    if obstacle := obstacle_to_resuming(file):
        return ResumeTerms(obstacle, Stakes(), [])
    return ResumeTerms(None, stakes_of(file), untrusted(file))


def take_consent(file: RunFile, seal: str | None) -> None:
    """Keep the consent that a form gives. Raise `InputError` if the run needs some that it does not give."""
    found = resume_terms(file)
    if found.untrusted and seal != found.seal:
        raise InputError("This run would run code or send a key that you have not agreed to. Tick the box if you do.")
    for stake in found.untrusted:
        stake.remember()
