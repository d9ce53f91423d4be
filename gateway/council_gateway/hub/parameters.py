"""An operation's parameters, in the flat form that every MCP client can take."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from council_node.core.arguments import LongPoll, Unlisted, ZeroCounts

Kind = Literal["string", "integer", "number", "boolean", "time", "array", "object"]
_KINDS: dict[Any, Kind] = {str: "string", int: "integer", float: "number", bool: "boolean", datetime: "time"}
# Every tool of a sort has these, so they come after a tool's own.
COMMON = ("cluster_wide", "page", "request_id")


@dataclass(frozen=True)
class Shape:
    kind: Kind
    choices: tuple[str, ...] = ()
    item: "Shape | None" = None
    model: type[BaseModel] | None = None


@dataclass(frozen=True)
class Parameter:
    name: str
    shape: Shape
    field: FieldInfo

    @cached_property
    def required(self) -> bool:
        return self.field.is_required()

    @cached_property
    def zero_is_default(self) -> bool:
        counts = self.required or any(marker in self.field.metadata for marker in (ZeroCounts, LongPoll))
        return self.shape.kind in ("integer", "number") and not counts

    @property
    def listed(self) -> bool:
        return Unlisted not in self.field.metadata


@cache
def parameters_of(arguments: type[BaseModel]) -> dict[str, Parameter]:
    """By the name that callers use, the required ones first."""
    found = [
        Parameter(field.alias or name, _shape(field.annotation), field)
        for name, field in arguments.model_fields.items()
    ]
    found.sort(key=lambda parameter: (not parameter.required, parameter.name in COMMON))
    return {parameter.name: parameter for parameter in found}


def _shape(annotation: Any) -> Shape:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _shape(inner[0])
    if origin in (Union, UnionType):
        (only,) = (member for member in inner if member is not NoneType)
        return _shape(only)
    if origin is Literal:
        return Shape("string", choices=inner)
    if origin is list:
        return Shape("array", item=_shape(inner[0]))
    if issubclass(annotation, BaseModel):
        return Shape("object", model=annotation)
    return Shape(_KINDS[annotation])
