"""A wind tunnel for agent workflows."""
