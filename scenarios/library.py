"""The bundled scenarios, as text. Listing them does not load the schema, and with it LangChain."""

from importlib import resources

from ..runtime.settings.fields import nearest
from ..runtime.settings.refusals import refusal

BUNDLED = resources.files(__package__) / "bundled"


def bundled_names() -> list[str]:
    files = BUNDLED.iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def bundled_text(name: str) -> str:
    if name not in (names := bundled_names()):
        raise refusal(f"{name}: no bundled scenario has this name. {nearest(name, names)}")
    return (BUNDLED / f"{name}.yaml").read_text(encoding="utf-8")
