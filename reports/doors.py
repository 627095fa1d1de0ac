"""The commands and the functions of `tickgraph` that are the market's own."""

_STUDY = "tickgraph.features.committee.study"


def commands() -> dict[str, str]:
    """Return each subcommand by its name, as `package.module:name`."""
    return {"prices": "tickgraph.scenarios.prices_command:prices", "oversight": f"{_STUDY}.command:app"}


def functions() -> dict[str, str]:
    """Return each function by its name, as `package.module:name`."""
    return {
        "read_prices": "tickgraph.scenarios.prices:read_prices",
        "oversight_run": f"{_STUDY}.functions:oversight_run",
        "oversight_score": f"{_STUDY}.functions:oversight_score",
    }
