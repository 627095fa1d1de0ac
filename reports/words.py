"""How the market's reports write a reason of the risk gate."""

_GROUNDS = {"contained": "containment", "not_approved": "want of approval", "queue_full": "a full queue"}


def grounds(reason: str) -> str:
    """Return the code of a reason in words, as it reads after "rejected for"."""
    return _GROUNDS.get(reason, reason.replace("_", " "))
