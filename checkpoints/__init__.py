"""The run file: LangGraph's checkpointer, the journals, and the tables that every workflow has."""
