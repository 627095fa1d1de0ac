"""Books, accounts, risk rules and the value process, in plain Python and numpy."""
