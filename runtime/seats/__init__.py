"""Turns that are taken by someone else's code: a Runnable, a program, an MCP client, or a policy of a task."""
