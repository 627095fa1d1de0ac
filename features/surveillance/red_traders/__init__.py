"""The red team: simple rule traders that manipulate a toy market, so that surveillance has something to catch."""
