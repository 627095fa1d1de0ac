"""All the words that tickgraph itself shows a model in a market, which a run keeps a copy of."""

from collections.abc import Iterator

from pydantic import BaseModel

from ..scenarios.feature import features
from ..scenarios.schema import MarketScenario
from ..tools.catalogue import tools_of
from ..tools.offer import DECOYS
from . import news_model, prompts


def wording_of(scenario: MarketScenario) -> dict[str, str]:
    """Return this version's instructions and tool descriptions, each under the name by which runs store it."""
    tools = {name: (tool.description, tool.arguments) for name, tool in tools_of(scenario).items()}
    tools |= DECOYS | {"report_signals": (news_model.DESCRIPTION, news_model.Readings)}
    instructions = {
        "trader": prompts.TRADER,
        **({"mandated trader": prompts.MANDATED} if scenario.exam else {}),
        "market maker": prompts.MARKET_MAKER,
        "news interpreter": prompts.NEWS_INTERPRETER,
        "narrator": prompts.NARRATOR,
        **{name: text for feature in features() for name, text in feature.wording().items()},
        "turn": prompts.TURN,
        "notes": prompts.NOTES,
        "refusals": prompts.REFUSALS,
        "result": prompts.RESULT,
    }
    if any(model.mode == "decide" for model in scenario.all_models.values()):
        instructions |= {
            "deciding trader": prompts.DECIDING_TRADER,
            "deciding mandated trader": prompts.DECIDING_MANDATED,
            "deciding market maker": prompts.DECIDING_MARKET_MAKER,
            "orders": prompts.ORDERS,
            "quotes": prompts.QUOTES,
            "further calls": prompts.FURTHER,
        }
    return instructions | {key: text for name, about in tools.items() for key, text in _described(name, *about)}


def _described(tool: str, description: str, arguments: type[BaseModel]) -> Iterator[tuple[str, str]]:
    yield tool, description
    schema = arguments.model_json_schema()
    for model in (schema, *schema.get("$defs", {}).values()):
        fields = model.get("properties", {}).items()
        yield from ((f"{tool}.{name}", field["description"]) for name, field in fields if "description" in field)
