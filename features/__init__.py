"""Optional parts of the market, each whole in one folder."""
