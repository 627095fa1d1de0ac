"""`tickgraph check`: the contract between the engine and a workflow, tried through the real commands."""
