"""Where each model of a run is reached, and whether a key may go there without the user's consent."""

import os
import re
from collections.abc import Callable, Collection, Mapping

from ...checkpoints.errors import InputError
from ...checkpoints.runfile import RunFile
from ..trust import KeyRoute
from .environment import dotenv_path, in_dotenv, in_shell, variable
from .providers import ANY_KEY, OLLAMA, OPENAI, Provider, provider_of
from .settings import DEFAULT, USUAL_KEY, ModelSettings, checked_url

LastUsed = Mapping[str, str] | None
"""The address at which a run last reached its default model, by the name of that model's provider."""


def last_used(file: RunFile) -> LastUsed:
    """Return the address that a run last used, which holds only for the provider that it was used for."""
    url = file.fact("last_url")
    return {str(file.fact("last_provider") or OPENAI.name): url} if url else None


def with_addresses(models: Mapping[str, ModelSettings], last: LastUsed) -> dict[str, ModelSettings]:
    """Return the models with their addresses and the variables of their keys filled in.

    A model's address is its own, else the environment's for its provider, else the one that the run last used. One of
    the default model's provider with no address shares the default's, and its key too unless it names another.
    """
    default = models[DEFAULT]

    def with_address(settings: ModelSettings) -> ModelSettings:
        provider, url, key = provider_of(settings.name), settings.base_url, settings.api_key_env
        if not url and provider is provider_of(default.name):
            url, key = default.base_url, default.api_key_env if key == USUAL_KEY else key
        if key == USUAL_KEY or provider.configures_itself:  # so OpenAI's key goes to no other provider
            key = next((name for name in provider.keys if variable(name)), provider.keys[0])
        url = url or _address_in(variable, provider) or (last or {}).get(provider.name)
        return settings.model_copy(update={"base_url": url, "api_key_env": key})

    return {alias: with_address(settings) for alias, settings in models.items()}


def route_of(settings: ModelSettings) -> KeyRoute:
    """Return the variable and the address of a model from `with_addresses`. With no known address, it is the name."""
    address = settings.base_url or provider_of(settings.name).address or str(settings.name)
    return KeyRoute(variable=settings.api_key_env, address=address)


def secrets_sent(settings: ModelSettings) -> list[KeyRoute]:
    """Return the secrets that a request to this model would carry, which are none if no variable is set."""
    provider, route = provider_of(settings.name), route_of(settings)
    headers = [name for name in (*provider.own_headers, *provider.others_headers) if os.environ.get(name)]
    own = [route] if route.variable == ANY_KEY or variable(route.variable) else []
    return own + [KeyRoute(variable=name, address=route.address) for name in headers]


def users_addresses(provider: Provider, named: Collection[str]) -> set[str]:
    """Return the user's own choice of addresses for a provider: those `named`, and the shell's or else the usual."""
    return {*named, *filter(None, [_address_in(in_shell, provider) or provider.address])}


def shell_address(name: str | None) -> str | None:
    """Return the address that the environment sets for the model of this name, leaving `.env` aside, or None."""
    return _address_in(in_shell, provider_of(name))


def within_dotenv(provider: Provider, route: KeyRoute) -> KeyRoute | None:
    """Return the route as one that holds for `.env` alone, if both its key and its address are in that file."""
    if _address_in(in_dotenv, provider) == route.address and in_dotenv(route.variable) and not in_shell(route.variable):
        return route.model_copy(update={"only_from": str(dotenv_path())})
    return None


def needs_consent(provider: Provider, route: KeyRoute, addresses: Collection[str], variables: Collection[str]) -> bool:
    """Return whether a file chose the route's address or variable, and the user has not agreed to it.

    `addresses` and `variables` are those that the user chose.
    """
    narrow, usual = within_dotenv(provider, route), (*provider.keys, *provider.own_headers)
    chosen = route.variable in (*usual, *variables) and (route.address in addresses or narrow)
    return not (chosen or route.is_trusted() or (narrow and narrow.is_trusted()))


def url_in(url: str | None, where: str) -> str | None:
    """Return an address in its usual form, or raise `InputError` that says `where` it was given."""
    try:
        return None if url is None else checked_url(url)
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None


def _address_in(source: Callable[..., str | None], provider: Provider) -> str | None:
    if not (url := source(*provider.address_variables)):
        return None
    if provider is OLLAMA and "://" not in url:  # OLLAMA_HOST may lack its scheme, its host or its port
        host, slash, path = url.partition("/")
        host = re.sub(r"^(0\.0\.0\.0)?(?=:|$)", "127.0.0.1", host)
        url = f"http://{host if re.search(r':[0-9]+$', host) else f'{host}:11434'}{slash}{path}"
    return url_in(url, next(name for name in provider.address_variables if source(name)))
