"""What a scenario says about a model. It never holds a key."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

DEFAULT = "default"
USUAL_KEY = "OPENAI_API_KEY"


def checked_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected an address such as http://127.0.0.1:11434/v1")
    if parts.username or parts.password or parts.query:
        raise ValueError("an address is stored with the run, so it may hold no password or query; use OPENAI_API_KEY")
    return url.rstrip("/").removesuffix("/chat/completions")


class Price(BaseModel):
    """Dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: float = Field(ge=0, description="Dollars for a million input tokens.")
    output: float = Field(ge=0, description="Dollars for a million output tokens, reasoning included.")
    cached_input: float | None = Field(None, ge=0, description="The same for cached input. Unset, as for input.")


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str | None = Field(None, min_length=1, max_length=200, description="Unset, OPENAI_MODEL.")
    base_url: Annotated[str, AfterValidator(checked_url)] | None = Field(
        None, description="An OpenAI-compatible endpoint. Unset, OPENAI_BASE_URL, or else OpenAI."
    )
    api_key_env: str = Field(
        USUAL_KEY, pattern=r"^[A-Z][A-Z0-9_]{0,60}$", description="The variable that holds the key."
    )
    mode: Literal["tools", "json"] = Field("tools", description="Native tool calls, or replies in a JSON schema.")
    temperature: float | None = Field(None, ge=0, le=2, description="Unset, the endpoint's own.")
    max_tokens: int | None = Field(None, ge=1, description="For one reply. Unset, 1,024 on loopback, else 8,192.")
    extra_body: dict[str, JsonValue] = Field({}, description="Further fields of each request, as they are.")
    timeout: float = Field(120, gt=0, le=3600, description="Seconds for one attempt.")
    attempts: int = Field(4, ge=1, le=20, description="Attempts at one call before its turn fails.")
    concurrency: int = Field(32, ge=1, le=256, description="Calls in flight at once.")
    price: Price | None = Field(None, description="Unset, the price that genai-prices lists for the name.")
    unconfirmed_url: str | None = Field(None, description="Filled in: an address that only a scenario's file names.")

    def confirmed(self, url: str | None) -> Self:
        """The settings once the user has named this address too."""
        return self.model_copy(update={"unconfirmed_url": None}) if url == self.unconfirmed_url else self

    def identity(self) -> dict[str, JsonValue]:
        """The settings that can change what a model replies."""
        return self.model_dump(include={"name", "mode", "temperature", "max_tokens", "extra_body"})
