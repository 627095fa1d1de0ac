"""Seeds times varied settings, and what can be concluded from them."""
