"""Makes a provider's LangChain model fit for a run: one attempt at a call, a bounded reply, and no key in an error."""

import contextlib
import copy
import functools
import importlib
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from ...checkpoints.errors import InputError, needing
from .dialects import package_of, takes_extra_body
from .environment import redacted, variable
from .error_details import causes_of
from .providers import AZURE, GOOGLE, OLLAMA, OPENAI, Provider, likely_provider, provider_of, split_name
from .replies import FAILURE, TOO_LARGE
from .response_checks import ReplyTooLargeError, limit_body, require_a_reply
from .settings import USUAL_KEY, ModelSettings

Hook = Callable[[Any], None]

_NO_KEY = "no-key"
"""Given in place of a missing key, since an SDK would otherwise look for one, and may find another provider's."""


def connect(settings: ModelSettings, *, responses: bool = False) -> BaseChatModel:
    """Return the model that `settings` name, and send nothing. With `responses`, it uses OpenAI's Responses API.

    Raise `InputError` if its name, key or package is missing.
    """
    provider, name = split_name(settings.name)
    if not name:
        raise InputError("No model is named. Pass --model NAME or PROVIDER:NAME, or set model.name or OPENAI_MODEL.")
    hooks = [limit_body, require_a_reply]
    if provider is OPENAI:
        key = _key_for(settings)  # before the import, which takes a second
        from . import compatible

        make = compatible.connect_to_responses if responses else compatible.connect
        chat: BaseChatModel = make(name, settings.base_url or str(OPENAI.address), key, settings.timeout)
    else:
        chat = _from_its_package(settings, hooks)
    if settings.extra_body and not takes_extra_body(chat):
        raise InputError(f"model.extra_body cannot be sent through the package of {provider.name}. Remove it.")
    return _guarded(_with_own_transport(chat, hooks, settings.extra_body))


def adopt(chat: BaseChatModel) -> BaseChatModel:
    """Return a copy of a model that was made in Python. One whose package we do not know is returned as it is."""
    return _guarded(_with_own_transport(chat, [limit_body], None)) if package_of(chat) else chat


def keys_in(chat: BaseChatModel) -> list[str]:
    """Return the secrets that a model holds."""
    values = [getattr(chat, name) for name in type(chat).model_fields]
    headers = (getattr(chat, "client_kwargs", None) or {}).get("headers") or {}  # where ChatOllama has its key
    bearers = [text.removeprefix("Bearer ") for name, text in headers.items() if name.lower() == "authorization"]
    return [*(value.get_secret_value() for value in values if hasattr(value, "get_secret_value")), *bearers]


def import_packages(names: Iterable[str | None]) -> None:
    """Import what these models need, as far as it is installed."""
    for provider in set(map(provider_of, names)):
        with contextlib.suppress(InputError):
            importlib.import_module(".compatible", __package__) if provider is OPENAI else _class_of(provider)


def _class_of(provider: Provider) -> type[BaseChatModel]:
    from langchain.chat_models.base import _BUILTIN_PROVIDERS

    module, name, _ = _BUILTIN_PROVIDERS[provider.name]
    purpose, package = f"A model of {provider.name}", module.partition(".")[0].replace("_", "-")
    try:
        with needing(provider.extra, purpose) if provider.extra else contextlib.nullcontext():
            found: type[BaseChatModel] = getattr(importlib.import_module(module), name)
    except ImportError as error:
        raise InputError(f"{purpose} needs LangChain's package. Install it with: pip install {package}") from error
    return found


def _from_its_package(settings: ModelSettings, hooks: Sequence[Hook]) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    provider, name = split_name(settings.name)
    fields = _class_of(provider).model_fields
    accepted = {*fields, *(field.alias for field in fields.values())}
    arguments: dict[str, Any] = {"max_retries": 0, "disable_streaming": True}
    if address := settings.base_url or provider.address:
        address_field = "azure_endpoint" if provider is AZURE else "base_url"
        if address_field not in accepted:
            raise InputError(f"The package of {provider.name} takes no --base-url. Set its own variables instead.")
        arguments[address_field] = re.sub(f"(?:{provider.added_path})$", "", address)
    elif not provider.configures_itself:
        raise InputError(f"{settings.name} has no address. Pass --base-url, or set {provider.address_variables[0]}.")
    key = None if provider.configures_itself else _key_for(settings)
    if not provider.configures_itself:
        arguments |= {"api_key": key or _NO_KEY, "timeout": math.ceil(settings.timeout), "temperature": None}
    if provider.name in ("groq", "mistralai"):
        del arguments["temperature"]  # their classes insist on one
    if provider.name == "openrouter":
        arguments["timeout"] *= 1_000
    if provider is AZURE:
        arguments["api_version"] = variable("OPENAI_API_VERSION")
    if provider is GOOGLE:  # variables could otherwise send it to another service, with other credentials
        arguments |= {"vertexai": False, "use_interactions_api": False}
        arguments["client_args"] = {"event_hooks": {"response": list(hooks)}}
    if provider is OLLAMA:
        headers = {"authorization": f"Bearer {key or _NO_KEY}"}
        arguments |= {"client_kwargs": {"headers": headers, "timeout": settings.timeout}, "reasoning": True}
    try:
        given = {field: value for field, value in arguments.items() if field in accepted}
        chat: BaseChatModel = init_chat_model(name, model_provider=provider.name, **given)
    except Exception as error:  # noqa: BLE001 - each package has its own way to say that a setting is missing
        raise InputError(redacted(f"{settings.name} cannot be used: {_reason(error):.500}", [key])) from None
    held = [*keys_in(chat), getattr(getattr(chat, "root_client", None), "api_key", None)]
    if provider.configures_itself and (openais := variable(USUAL_KEY)) and openais in held:
        raise InputError(f"The package of {provider.name} would send {USUAL_KEY}, for want of its own key. Set that.")
    return chat


def _reason(error: Exception) -> str:
    """Return an error's message without the input that Pydantic quotes, which may be part of a key."""
    listed = getattr(error, "errors", None)
    return "; ".join(each["msg"] for each in listed()) if callable(listed) else str(error)


def _key_for(settings: ModelSettings) -> str | None:
    provider, key = provider_of(settings.name), variable(settings.api_key_env)
    if key is None and provider is not OLLAMA and settings.base_url in (None, provider.address):
        advice = f"There is no key for {settings.name}. Set {settings.api_key_env} in the environment or in .env"
        if provider is not OPENAI:
            raise InputError(f"{advice}.")
        if meant := likely_provider(str(settings.name)):
            raise InputError(f"{advice}. A plain name is asked at OpenAI, so you may mean --model {meant.name}:NAME.")
        raise InputError(f"{advice}, pass --base-url URL for a local server, or name its provider, as in ollama:NAME.")
    if key and "${" in key:
        raise InputError(
            f"{settings.api_key_env} holds `${{...}}`, which is not expanded. Put the key itself there, or "
            "name its variable with --set model.api_key_env=NAME."
        )
    if key and not (key.isascii() and key.isprintable()):
        raise InputError(f"{settings.api_key_env} holds a character that no key has. Copy it again.")
    return key


def _with_own_transport(original: BaseChatModel, hooks: Sequence[Hook], extra_body: Mapping[str, Any] | None) -> Any:
    """Return a copy of the model that does not retry, and passes each response through the `hooks`."""
    chat: Any = original.model_copy(update={"max_retries": 0} if hasattr(original, "max_retries") else {})

    def hooked(shared: Any) -> Any:
        own = copy.copy(shared)  # LangChain shares its connections with the rest of the process
        own.event_hooks = shared.event_hooks | {"response": [*hooks, *shared.event_hooks["response"]]}
        own.close = lambda owner=shared: None  # collecting the copy would cut the calls that others have in flight
        return own

    def single_attempt(sdk: Any) -> Any:
        return sdk.with_options(max_retries=0, http_client=hooked(sdk._client))

    match package_of(chat):
        case "langchain_openai" if hasattr(chat.root_client, "with_options"):
            chat.root_client = single_attempt(chat.root_client)
            chat.client = chat.root_client.chat.completions
        case "langchain_anthropic":
            vars(chat)["_client"] = single_attempt(chat._client)
        case "langchain_groq":
            chat.client = single_attempt(chat.client._client).chat.completions
        case "langchain_mistralai":
            chat.client = hooked(chat.client)
        case "langchain_openrouter":  # with no retries of LangChain's, its SDK would keep trying for an hour
            chat.client.sdk_configuration.retry_config = None
        case "langchain_ollama":
            chat._client = copy.copy(chat._client)
            http = chat._client._client = hooked(chat._client._client)
            http.auth = http.auth or functools.partial(_with_ollamas_fields, extra_body)
    return chat


def _with_ollamas_fields(extra_body: Mapping[str, Any] | None, request: Any) -> Any:
    """Return a request to Ollama that is refused if it does not fit the context, where it would have been cut."""
    body = json.loads(request.content) | {"truncate": False, "shift": False}
    if extra_body is not None:
        body.pop("think", None)  # ChatOllama keeps thoughts only if it asks for them, which most models refuse
        body |= {key: value for key, value in extra_body.items() if key != "options"}
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    return type(request)(request.method, request.url, headers=headers, json=body, extensions=request.extensions)


def _guarded(chat: BaseChatModel) -> BaseChatModel:
    """Make the model treat a reply that is too large as a failed one, and redact its errors before tracers see them."""
    generate, keys = chat._generate, keys_in(chat)

    @functools.wraps(generate)
    def guarded(*arguments: Any, **keywords: Any) -> ChatResult:
        try:
            return generate(*arguments, **keywords)
        except Exception as error:
            if any(isinstance(link, ReplyTooLargeError) for link in causes_of(error)):
                failed = AIMessage("", response_metadata={FAILURE: TOO_LARGE})
                return ChatResult(generations=[ChatGeneration(message=failed)])
            for link in causes_of(error):
                _redact_error(link, keys)
            raise

    vars(chat)["_generate"] = guarded
    return chat


def _redact_error(error: Any, keys: Sequence[str]) -> None:
    """Remove the keys from an error and from its response, since some servers quote them."""

    def without_keys(part: object) -> object:
        return part if (text := redacted(str(part), keys)) == str(part) else text

    error.args = tuple(map(without_keys, error.args))
    vars(error).update({name: without_keys(part) for name, part in vars(error).items() if isinstance(part, str)})
    with contextlib.suppress(AttributeError, RuntimeError, TypeError):  # it has no response, or none that was read
        sent = error.response
        waits = {name: value for name, value in sent.headers.items() if "retry-after" in name}
        error.response = type(sent)(sent.status_code, headers=waits, text=without_keys(sent.text), request=sent.request)
