"""What a scenario says about a model. It never holds a key."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

from ...checkpoints.errors import InputError

DEFAULT = "default"
USUAL_KEY = "OPENAI_API_KEY"

TOKEN_LIMITS = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "n_predict",
    "num_predict",
)
MODEL_FIELDS = {
    *("model", "models", "model_name", "model_id", "engine", "deployment_id", "route", "preset", "fallbacks"),
    *("context_window_fallbacks", "content_policy_fallbacks", "api_base", "base_url", "custom_llm_provider"),
}
"""The fields of a request that choose which model answers, and so the price."""
_RESERVED = {
    *MODEL_FIELDS,
    # What it is shown, which the journal records.
    *("messages", "prompt", "input", "contents", "system", "instructions", "previous_response_id", "conversation"),
    *("tools", "functions", "system_instruction", "cached_content"),
    # How many replies are paid for, how they arrive, and how long they may be.
    *("n", "best_of", "candidate_count", "stream", "stream_options", "background", *TOKEN_LIMITS),
}
_AS_SENT_ANYWAY = {"n": 1, "stream": False}
_MERGED_INTO_THE_REQUEST = ("extra_body", "extra_query", "model_kwargs", "options", "generation_config")


def reserved_fields(fields: Mapping[str, object], among: Collection[str] = _RESERVED) -> list[str]:
    """Return those of a request's extra fields that would replace what a run prices, journals or caps."""
    found = []
    for key, value in fields.items():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()  # Gemini takes `candidateCount` too
        name = key.lower() if key.lower() in among else name  # servers written in Go match a name in any case
        if name in among and (name, value) not in _AS_SENT_ANYWAY.items():
            found.append(key)
        elif name in _MERGED_INTO_THE_REQUEST and isinstance(value, Mapping):
            found += [f"{key}.{inner}" for inner in reserved_fields(value, among)]
    return found


def checked_url(url: str) -> str:
    """Return an endpoint's address in its usual form. Raise `ValueError` if it is none, or may hold a secret."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected an address such as http://127.0.0.1:11434/v1")
    if parts.username or parts.password or parts.query:
        raise ValueError("an address is stored with the run, so it may hold no password or query; use OPENAI_API_KEY")
    return url.rstrip("/").removesuffix("/chat/completions")


def without_retired_keys(stored: Any) -> Any:
    """Return a model's settings as a run of format 1 stored them, in today's form."""
    return {key: stored[key] for key in stored if key != "unconfirmed_url"} if isinstance(stored, dict) else stored


class Price(BaseModel):
    """Dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: float = Field(ge=0, description="Dollars for a million input tokens.")
    output: float = Field(ge=0, description="Dollars for a million output tokens, reasoning included.")
    cached_input: float | None = Field(None, ge=0, description="The same for cached input. Unset, as for input.")


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str | None = Field(
        None, min_length=1, max_length=200, description="NAME or PROVIDER:NAME. Unset, OPENAI_MODEL."
    )
    base_url: Annotated[str, AfterValidator(checked_url)] | None = Field(
        None, description="For a plain name, any OpenAI-compatible endpoint. Unset, the provider's usual one."
    )
    api_key_env: str = Field(
        USUAL_KEY,
        pattern=r"^[A-Z][A-Z0-9_]{0,60}$",
        description="The variable that holds the key. The default stands for each provider's usual one.",
    )
    mode: Literal["tools", "json", "decide"] = Field(
        "tools", description="Native tool calls, one call at a time as JSON, or one JSON answer for a whole turn."
    )
    temperature: float | None = Field(None, ge=0, le=2, description="Unset, the endpoint's own.")
    max_tokens: int | None = Field(None, ge=1, description="For one reply. Unset, 1,024 on loopback, else 8,192.")
    extra_body: dict[str, JsonValue] = Field(
        {}, description="Further fields of each request. They may not replace its model, prompt, tools or limits."
    )
    timeout: float = Field(120, gt=0, le=3600, description="Seconds for one attempt.")
    attempts: int = Field(4, ge=1, le=20, description="Attempts at one call before its turn fails.")
    concurrency: int = Field(32, ge=1, le=256, description="Calls in flight at once.")
    price: Price | None = Field(None, description="Unset, the price that genai-prices lists for the name.")

    _migrated = model_validator(mode="before")(without_retired_keys)

    def check_extra_body(self, where: str) -> None:
        """Raise `InputError` if `extra_body` has a reserved field. As a validator, it would shut out stored runs."""
        if reserved := reserved_fields(self.extra_body):
            raise InputError(
                f"{where}.extra_body: `{reserved[0]}` would replace what the run prices, journals or caps. Remove it. "
                f"{where}.name chooses the model, and {where}.max_tokens the length of a reply."
            )

    def identity(self) -> dict[str, JsonValue]:
        """Return the settings that can change what a model replies."""
        return self.model_dump(include={"name", "mode", "temperature", "max_tokens", "extra_body"})
