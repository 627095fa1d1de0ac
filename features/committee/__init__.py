"""A committee of voters that trades as one agent."""
