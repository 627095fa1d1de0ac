"""A laboratory, in which scientists look for the best yield. A tick is a day."""
