"""One file per node of the tick graph, and the tick's state and context types."""
