"""The optional parts of the market. Each is one folder, with its tests in `tests/features`, and one line here.

To add one, subclass `scenarios.feature.Feature` in the `__init__.py` of a new folder, and register it below.
To remove one, delete its two folders and its line. No feature imports another.
"""

REGISTERED = [
    "tickgraph.features.committee:CommitteeFeature",
    "tickgraph.features.surveillance:SurveillanceFeature",
    "tickgraph.features.messages:MessagesFeature",
    "tickgraph.features.tasks:TasksFeature",
]
"""Tools, nodes, tabs and the narrative's sections come in this order."""

IDLE_VALUES = {
    "surveillance": None,
    "red_team": {"active": True, "subtlety": 0.0},
    "manipulator": None,
    "messages": None,
}
"""What a run stores for these keys when it does not use them. It stays when a feature goes, so that such runs open."""
