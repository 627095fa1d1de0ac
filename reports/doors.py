"""The commands and the functions of `tickgraph` that are the market's own."""


def commands() -> dict[str, str]:
    """Return each subcommand by its name, as `package.module:name`."""
    return {}


def functions() -> dict[str, str]:
    """Return each function by its name, as `package.module:name`."""
    return {}
