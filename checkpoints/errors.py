"""The errors that reach a user. Each message names the cause and what to do about it."""

import contextlib
import json
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit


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


def install_command(extra: str) -> str:
    """Return the command that adds an extra, from wherever this tickgraph was installed."""
    from importlib.metadata import distribution

    origin = json.loads(distribution("tickgraph").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f"pip install '.[{extra}]'  (in a clone of tickgraph)"
    if origin.get("dir_info", {}).get("editable"):
        return f"pip install -e '{unquote(urlsplit(origin['url']).path)}[{extra}]'"
    return f"pip install 'tickgraph[{extra}] @ {'git+' if 'vcs_info' in origin else ''}{origin['url']}'"


@contextlib.contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Turn an `ImportError` in the block into an `InputError` that says how to install the extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"{purpose} needs the `{extra}` extra. Install it with: {install_command(extra)}") from error
