"""How the market as a whole behaved. docs/run-folder.md has the definitions."""
