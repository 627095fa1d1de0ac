"""The providers that `PROVIDER:NAME` can name, with the variables and the address that each usually has."""

import re
from dataclasses import dataclass

ANY_KEY = "the environment"
"""Stands for a key's variable where the provider's package finds its own credentials."""

_OPENAI_HEADERS = "OPENAI_CUSTOM_HEADERS"
_OLLAMA_TAG = re.compile(r"(latest|(\d+x|e)?[\d.]+[bm]|i?q\d|b?fp?16)([-_].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Provider:
    """One of the providers that LangChain's `init_chat_model` knows."""

    name: str
    keys: tuple[str, ...] = (ANY_KEY,)
    """The variables in which its key usually is."""
    address: str | None = None
    address_variables: tuple[str, ...] = ()
    own_headers: tuple[str, ...] = ()
    """Variables that its SDK sends as headers to any address. They often hold a gateway's key."""
    others_headers: tuple[str, ...] = ()
    """The same, where the SDK is another provider's, and so are those keys."""
    extra: str | None = None
    """The extra of tickgraph that installs its package."""
    added_path: str = ""
    """A pattern for the end of an address that its SDK adds by itself."""

    @property
    def configures_itself(self) -> bool:
        """Return whether its package finds its own address and credentials, so that we know neither."""
        return self.keys == (ANY_KEY,)


OPENAI = Provider(
    "openai",
    ("OPENAI_API_KEY",),
    "https://api.openai.com/v1",
    ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    own_headers=(_OPENAI_HEADERS,),
)
ANTHROPIC = Provider(
    "anthropic",
    ("ANTHROPIC_API_KEY",),
    "https://api.anthropic.com",
    ("ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"),
    own_headers=("ANTHROPIC_CUSTOM_HEADERS",),
    extra="anthropic",
    added_path="/v1(/messages)?",
)
GOOGLE = Provider(
    "google_genai",
    ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "https://generativelanguage.googleapis.com",
    ("GOOGLE_GEMINI_BASE_URL",),
    extra="google",
    added_path="/v1(beta)?(/openai)?",
)
OLLAMA = Provider(
    "ollama",
    ("OLLAMA_API_KEY",),
    "http://127.0.0.1:11434",
    ("OLLAMA_HOST",),
    extra="ollama",
    added_path="/(v1|api|api/chat)",
)
AZURE = Provider(
    "azure_openai",
    ("AZURE_OPENAI_API_KEY",),
    None,
    ("AZURE_OPENAI_ENDPOINT",),
    own_headers=("AZURE_OPENAI_AD_TOKEN",),
    others_headers=(_OPENAI_HEADERS,),
)


def _on_openais_sdk(name: str, address: str) -> Provider:
    prefix = name.upper()
    return Provider(name, (f"{prefix}_API_KEY",), address, (f"{prefix}_API_BASE",), others_headers=(_OPENAI_HEADERS,))


_SELF_CONFIGURED = (
    *("anthropic_bedrock", "azure_ai", "baseten", "bedrock", "bedrock_converse", "bedrock_mantle_anthropic"),
    *("bedrock_mantle_openai", "cohere", "fireworks", "google_anthropic_vertex", "google_vertexai", "huggingface"),
    *("ibm", "langsmith", "litellm", "meta", "nvidia", "perplexity", "upstage"),
)
PROVIDERS = {
    provider.name: provider
    for provider in (
        *(OPENAI, ANTHROPIC, GOOGLE, OLLAMA, AZURE),
        _on_openais_sdk("deepseek", "https://api.deepseek.com/v1"),
        _on_openais_sdk("together", "https://api.together.xyz/v1"),
        _on_openais_sdk("xai", "https://api.x.ai/v1"),
        Provider(
            "groq",
            ("GROQ_API_KEY",),
            "https://api.groq.com",
            ("GROQ_API_BASE",),
            own_headers=("GROQ_CUSTOM_HEADERS",),
            added_path="(/openai)?/v1",
        ),
        Provider("openrouter", ("OPENROUTER_API_KEY",), "https://openrouter.ai/api/v1", ("OPENROUTER_API_BASE",)),
        Provider("mistralai", ("MISTRAL_API_KEY",), "https://api.mistral.ai/v1", ("MISTRAL_BASE_URL",)),
        *(Provider(name, others_headers=(_OPENAI_HEADERS,)) for name in _SELF_CONFIGURED),
    )
}


def split_name(name: str | None) -> tuple[Provider, str]:
    """Return a model's provider, and the name by which that knows it. A plain name is at an OpenAI-compatible address.

    `llama3:8b` is a plain name, and so is `deepseek:7b`, since no provider names a model as Ollama names a tag.
    """
    prefix, colon, rest = (name or "").partition(":")
    if colon and prefix in PROVIDERS and not _OLLAMA_TAG.fullmatch(rest):
        return PROVIDERS[prefix], rest
    return OPENAI, name or ""


def provider_of(name: str | None) -> Provider:
    """Return the provider of the model with this name."""
    return split_name(name)[0]


def likely_provider(name: str) -> Provider | None:
    """Return the provider that the user may have meant by a plain name such as `claude-x` or `google:gemini-x`."""
    patterns = {ANTHROPIC: "claude|anthropic", GOOGLE: "gemini|google", PROVIDERS["mistralai"]: r"mistral:\D"}
    return next((each for each, pattern in patterns.items() if re.match(pattern, name, re.IGNORECASE)), None)
