"""The run file: LangGraph's checkpointer, the journals, and the market's ledger."""
