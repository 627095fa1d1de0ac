"""The tests' environment is one install of `.[test]`, so it shows that the extras can be installed together."""

import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = {name: list(map(Requirement, listed)) for name, listed in PROJECT["optional-dependencies"].items()}
FOR_USERS = EXTRAS.keys() - {"all", "lint", "test"}


def included_in(extra):
    return {name for each in EXTRAS[extra] if each.name == "tickgraph" for name in each.extras}


def test_all_lists_every_extra_and_the_tests_install_it():
    assert (included_in("all"), included_in("test")) == (FOR_USERS, {"all"})


def test_what_every_extra_needs_is_installed_in_this_one_environment():
    needed = [each for extra in FOR_USERS for each in EXTRAS[extra] if not each.marker or each.marker.evaluate()]
    assert [each for each in needed if not each.specifier.contains(version(each.name), prereleases=True)] == []
