"""The market's tools."""
