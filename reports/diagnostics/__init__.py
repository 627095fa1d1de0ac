"""How the market as a whole behaved. docs/diagnostics.md has the definitions."""
