import os
import runpy
from pathlib import Path

import pytest
from hypothesis import settings

SITE = Path(__file__).parent / "support" / "site"
OUTSIDE_SETTINGS = ("OPENAI_", "LANGSMITH_", "LANGCHAIN_", "OTEL_", "TICKGRAPH_MODEL", "HTTP_PROXY", "HTTPS_PROXY")
OUTSIDE_SETTINGS += ("ANTHROPIC_", "AZURE_OPENAI_", "GEMINI_", "GOOGLE_", "OLLAMA_")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def loopback_only(tmp_path_factory):
    """Holds for this process and, through PYTHONPATH, for every Python that a test starts."""
    runpy.run_path(str(SITE / "sitecustomize.py"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(SITE), prepend=os.pathsep)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        for name in [name for name in os.environ if name.upper().startswith(OUTSIDE_SETTINGS)]:
            patch.delenv(name)
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        if data := os.environ.get("TICKGRAPH_REFERENCE_DATA"):
            patch.setenv("TICKGRAPH_REFERENCE_DATA", str(Path(data).resolve()))
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
