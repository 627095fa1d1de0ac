"""For tests that cannot do without a feature but are not in its folder, such as those of a release's stored runs."""

import pytest

from tickgraph.runtime.installed import bundled_scenarios
from tickgraph.scenarios.feature import features


def has(*names):
    return set(names) <= {feature.folder.name for feature in features()}


def needs(*names):
    return pytest.mark.skipif(not has(*names), reason=f"needs the features {names}")


def playable_scenarios():
    """The names of the bundled scenarios, but for one that needs a feature which is gone."""
    return [name for name in bundled_scenarios() if name != "manipulation" or has("messages")]
