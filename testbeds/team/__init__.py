"""A software team, which builds reports for a small shop as SQL views. A tick is a day."""
