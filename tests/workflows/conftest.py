from pathlib import Path

import pytest

import tickgraph
from support.packages import Bank, on_path, pip_install, register


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Gives scenarios of the workflows in `support.shops`."""
    register(tmp_path / "site", "corner-shop", shop="support.shops:Shop")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=":")
    with on_path(tmp_path / "site", monkeypatch):
        yield lambda style="plain", **keys: {"workflow": "shop", "ticks": 3, "style": style, **keys}


@pytest.fixture
def bank():
    """It cannot deduplicate, unless a test says so."""
    with Bank(deduplicates=False) as server:
        yield server


@pytest.fixture(scope="session")
def blueprint_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blueprint")
    pip_install(tickgraph.new("refund-desk", out=folder / "package").folder, folder / "site")
    return folder / "site"


@pytest.fixture
def blueprint(blueprint_site, monkeypatch):
    """The package that `new` writes, installed outside the checkout. Gives its source folder."""
    with on_path(blueprint_site, monkeypatch):
        yield blueprint_site.with_name("package")
