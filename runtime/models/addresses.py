"""Where each model of a run is reached, and whether a key may go there without the user's consent."""

import os
from collections.abc import Collection, Mapping

from ...checkpoints.errors import InputError
from ..trust import KeyRoute
from .environment import dotenv_path, in_dotenv, in_shell, variable
from .settings import DEFAULT, USUAL_KEY, ModelSettings, checked_url

OPENAI_URL = "https://api.openai.com/v1"

_ADDRESS_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
_HEADERS = "OPENAI_CUSTOM_HEADERS"
"""OpenAI's SDK sends these to any address, and they often hold a gateway's key."""


def with_addresses(models: Mapping[str, ModelSettings], last_url: str | None) -> dict[str, ModelSettings]:
    """Return the models with their addresses filled in.

    The default model's is its own, else the environment's, else the one that the run last used. Another model with no
    address shares that one, and its key too unless it names another.
    """
    default = models[DEFAULT]
    url = default.base_url or url_in(variable(*_ADDRESS_VARIABLES), "OPENAI_BASE_URL") or last_url

    def with_address(settings: ModelSettings) -> ModelSettings:
        key = default.api_key_env if settings.api_key_env == USUAL_KEY else settings.api_key_env
        return settings if settings.base_url else settings.model_copy(update={"base_url": url, "api_key_env": key})

    return {alias: with_address(settings) for alias, settings in models.items()}


def route_of(settings: ModelSettings) -> KeyRoute:
    """Return the variable and the address of a model from `with_addresses`."""
    return KeyRoute(variable=settings.api_key_env, address=settings.base_url or OPENAI_URL)


def secrets_sent(route: KeyRoute) -> list[KeyRoute]:
    """Return the secrets that a request on this route would carry, which are none if no variable is set."""
    headers = [KeyRoute(variable=_HEADERS, address=route.address)] if os.environ.get(_HEADERS) else []
    return ([route] if variable(route.variable) else []) + headers


def users_addresses(named: Collection[str]) -> set[str]:
    """Return the addresses that are the user's own choice: those `named`, and the shell's or else OpenAI's."""
    return {*named, shell_address() or OPENAI_URL}


def shell_address() -> str | None:
    """Return the endpoint's address that the environment sets, leaving `.env` aside, or None."""
    return url_in(in_shell(*_ADDRESS_VARIABLES), "OPENAI_BASE_URL")


def within_dotenv(route: KeyRoute) -> KeyRoute | None:
    """Return the route as one that holds for `.env` alone, if both its key and its address are in that file."""
    address = url_in(in_dotenv(*_ADDRESS_VARIABLES), "OPENAI_BASE_URL")
    if address == route.address and in_dotenv(route.variable) and not in_shell(route.variable):
        return route.model_copy(update={"only_from": str(dotenv_path())})
    return None


def needs_consent(route: KeyRoute, addresses: Collection[str], variables: Collection[str]) -> bool:
    """Return whether a file chose the route's address or variable, and the user has not agreed to it.

    `addresses` and `variables` are those that the user chose.
    """
    narrow = within_dotenv(route)
    chosen = route.variable in (USUAL_KEY, _HEADERS, *variables) and (route.address in addresses or narrow)
    return not (chosen or route.is_trusted() or (narrow and narrow.is_trusted()))


def url_in(url: str | None, where: str) -> str | None:
    """Return an address in its usual form, or raise `InputError` that says `where` it was given."""
    try:
        return None if url is None else checked_url(url)
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None
