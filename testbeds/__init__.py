"""Workflows other than the market. They import only `tickgraph.workflow`."""
