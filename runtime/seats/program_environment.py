"""The variables that a seated program gets: the user's own without the secrets, and the addresses of its turn."""

import re

from ..models.environment import shell_environment
from ..models.pool import Models
from .program import Program

_SECRET = re.compile(r"KEY($|_|S$)|TOKEN($|_)|SECRET|PASSW|CREDENTIAL|(^|_)(PAT|AUTH|HEADERS|DSN)$", re.IGNORECASE)
_OF_A_PROVIDER = ("OPENAI_", "AZURE_OPENAI_", "ANTHROPIC_", "AWS_", "LANGSMITH_", "LANGCHAIN_")


def is_secret(name: str) -> bool:
    """Return whether a variable's name says that it holds a key or a password."""
    return bool(_SECRET.search(name))


def environment_for(program: Program, models: Models, model: str, address: str) -> dict[str, str]:
    """Return the environment for one turn, whose tools and model are served under `address`."""
    inherited = {
        name: value
        for name, value in shell_environment().items()
        if not (is_secret(name) or name.upper().startswith(_OF_A_PROVIDER) or models.redact(value) != value)
        and name not in {settings.api_key_env for settings in models.settings.values()}
    }
    without_proxy = ",".join(filter(None, [inherited.get("no_proxy") or inherited.get("NO_PROXY"), "127.0.0.1"]))
    return {
        **inherited,
        **dict.fromkeys(("NO_PROXY", "no_proxy"), without_proxy),
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{address}/v1"),
        "OPENAI_API_KEY": "not-a-real-key",
        "OPENAI_MODEL": model,
        "OPENAI_AGENTS_DISABLE_TRACING": "true",  # OpenAI's Agents SDK would upload every turn
        "PWD": program.folder,
        **program.passed_variables(),
        "TICKGRAPH_MCP_URL": f"{address}/mcp",
    }
