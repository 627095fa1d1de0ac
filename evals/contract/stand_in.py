"""What the scripted server answers in place of a model: prose, or the simplest value that a schema allows."""

import json
import math
from typing import Any

from ...runtime.models.scripted import Reply


def reply_to(request: dict[str, Any]) -> Reply:
    """Call the tool if just one is offered, as for structured output, and it has not answered yet.

    A request in `decide` mode gets the simplest answer that fits its schema.
    """
    if (form := request.get("response_format", {}).get("json_schema", {})).get("name") == "decision":
        return Reply(text=json.dumps(_example(form["schema"], {})))
    tools = [tool["function"] for tool in request.get("tools") or ()]
    if len(tools) != 1 or request["messages"][-1]["role"] == "tool":
        return Reply(text="I will do nothing today.")
    schema = tools[0].get("parameters", {})
    return Reply([(tools[0]["name"], _example(schema, schema.get("$defs", {})))])


def _example(schema: dict[str, Any], definitions: dict[str, Any]) -> Any:
    if "$ref" in schema or "anyOf" in schema:
        inner = schema["anyOf"][0] if "anyOf" in schema else definitions[schema["$ref"].rpartition("/")[2]]
        return _example(inner, definitions)
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    match schema.get("type", "object"):
        case "object":
            return {key: _example(schema["properties"][key], definitions) for key in schema.get("required", ())}
        case "array":
            return [_example(schema.get("items", {}), definitions) for _ in range(schema.get("minItems", 0))]
        case "integer" | "number":
            return math.ceil(
                schema.get("minimum", min(schema.get("exclusiveMinimum", 0) + 1, schema.get("maximum", 1e9)))
            )
        case "string":
            return "x" * schema.get("minLength", 1)
    return False
