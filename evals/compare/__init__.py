"""Compares two runs, or two arms of a sweep."""
