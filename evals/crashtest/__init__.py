"""Kills someone's own LangGraph app at every point that matters, resumes it, and compares it with a clean run.

`run_crashtest` plans the kills and `judge` reads what came of them. `inside/` is what runs in the app's own process.
"""
