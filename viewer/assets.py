"""The scripts and styles, all from this machine, and the policy that lets a page load nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

STATIC = Path(__file__).with_name("static")


@cache
def assets() -> dict[str, Path]:
    """Return the path of each script and stylesheet, by its name."""
    plotly = find_spec("plotly")  # found without importing it, which is slow and not needed
    assert plotly is not None
    bundle = Path(str(plotly.origin)).with_name("package_data") / "plotly.min.js"
    return {path.name: path for path in [*STATIC.iterdir(), bundle]}


def address(name: str) -> str:
    """Return an asset's address. It changes with the file, so a browser may keep the file for good."""
    return f"/static/{name}?v={assets()[name].stat().st_mtime_ns:x}"


def policy(scripts: Sequence[str] = ()) -> str:
    """Return the content security policy of the server's pages or, given its inline scripts, of a standalone page."""
    own = "'none'" if scripts else "'self'"
    rules = {
        "default-src": "'none'",
        "script-src": " ".join(map(_hashed, scripts)) or own,
        "style-src": "'unsafe-inline'" if scripts else "'self' 'unsafe-inline'",  # plotly adds styles of its own
        "img-src": "data:",
        "connect-src": own,
        "form-action": own,
        "base-uri": "'none'",
        **({} if scripts else {"frame-ancestors": "'none'"}),
    }
    return "; ".join(f"{name} {sources}" for name, sources in rules.items())


def _hashed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
