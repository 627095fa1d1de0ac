"""The scenario schema, the bundled scenarios, and the reading of users' files."""
