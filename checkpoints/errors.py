"""The errors that reach a user. Each message names the cause and what to do about it."""


class TickgraphError(RuntimeError):
    """The base of every error that tickgraph raises on purpose. Studio hides the message of a plain Exception."""


class InputError(TickgraphError):
    """A scenario, option or request cannot be used. Nothing was changed."""


class RunError(TickgraphError):
    """A run cannot go on for now. What it committed is kept, and it can be resumed."""


class TransientError(RunError):
    """A node failed in a way that trying it again may mend."""


class DamagedRunError(TickgraphError):
    """A run file is not as it was written."""
