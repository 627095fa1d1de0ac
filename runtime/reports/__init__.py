"""What can be read from the run file of any workflow. None of it loads LangGraph or runs a scenario's code."""
