"""How each role decides."""
