"""A laboratory on tickgraph's general parts. A tick is a day. Nothing here imports the market."""
