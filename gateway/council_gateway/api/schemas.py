"""JSON Schema for tools' input: one type to a property, and no $ref or anyOf, which clients choke on."""

from functools import cache
from typing import Any

from pydantic import BaseModel

from council_gateway.hub.parameters import Shape, parameters_of
from council_node.core.catalog import AnyOperation


def input_schema(operation: AnyOperation) -> dict[str, Any]:
    arguments: type[BaseModel] = operation.arguments
    return _object_schema(arguments)


@cache
def _object_schema(arguments: type[BaseModel]) -> dict[str, Any]:
    listed = [parameter for parameter in parameters_of(arguments).values() if parameter.listed]
    properties = {}
    for parameter in listed:
        description = " ".join((parameter.field.description or "").split())
        properties[parameter.name] = _schema(parameter.shape) | (
            {"description": description} if description else {}
        )
    required = [parameter.name for parameter in listed if parameter.required]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _schema(shape: Shape) -> dict[str, Any]:
    if shape.model:
        return _object_schema(shape.model)
    if shape.item:
        return {"type": "array", "items": _schema(shape.item)}
    if shape.choices:
        return {"type": "string", "enum": list(shape.choices)}
    return {"type": "string" if shape.kind == "time" else shape.kind}
