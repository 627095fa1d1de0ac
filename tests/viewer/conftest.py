import shutil

import pytest

from support.browser import browser, own_viewer, page, pytest_collection_modifyitems  # noqa: F401
from support.viewing import make_samples, serving


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """Runs to read. A test that writes takes a copy."""
    return make_samples(tmp_path_factory.mktemp("samples"))


@pytest.fixture(scope="session")
def viewer(samples):
    with serving(samples) as served:
        yield served


@pytest.fixture
def copy(samples, tmp_path):
    return lambda name: shutil.copytree(samples / name, tmp_path / "runs" / name)
