"""One file for each page: it gathers what the template of the same name shows."""
