"""The node's types, spelled as source code for the client."""

from collections import abc
from datetime import date, datetime
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

_PLAIN = {str: "str", int: "int", float: "float", bool: "bool", NoneType: "None", Any: "Any", object: "Any"}
_LISTS = (list, set, frozenset, abc.Sequence, abc.Set)
_MAPS = (dict, abc.Mapping)


class Speller:
    """Walks a type. A subclass says how each kind of value is written."""

    list_of = "list[{}]"
    map_of = "dict[{}, {}]"

    def spell(self, annotation: Any) -> str:
        return " | ".join(self.options(annotation))

    def options(self, annotation: Any) -> list[str]:
        """The members of a union, without repeats and with None last."""
        return sorted(dict.fromkeys(self._options(annotation)), key=lambda option: option == "None")

    def _options(self, annotation: Any) -> list[str]:
        origin, inner = get_origin(annotation) or annotation, get_args(annotation)
        if origin is Annotated:
            return self._options(inner[0])
        if origin in (Union, UnionType):
            return [option for member in inner for option in self._options(member)]
        if origin is Literal:
            return self.choice(inner)
        if origin in _LISTS or (origin is tuple and inner[1:] == (...,)):
            return [self.list_of.format(self.spell(inner[0] if inner else Any))]
        if origin is tuple and inner:
            return [f"tuple[{', '.join(map(self.spell, inner))}]"]
        if origin in _MAPS:
            return [self.map_of.format(*map(self.spell, inner or (str, Any)))]
        if origin in (datetime, date):
            return self.time(origin)
        if origin in _PLAIN:
            return [self.plain(_PLAIN[origin])]
        if hasattr(origin, "__supertype__"):
            return self._options(origin.__supertype__)
        if isinstance(origin, type) and issubclass(origin, Enum):
            return self.choice([member.value for member in origin])
        if isinstance(origin, type) and issubclass(origin, BaseModel):
            return [self.model(origin)]
        raise TypeError(f"The generator does not know the type {annotation!r}. Teach it in {__file__}.")

    def plain(self, name: str) -> str:
        return name

    def choice(self, values: abc.Sequence[Any]) -> list[str]:
        return [f"Literal[{', '.join(map(repr, values))}]"]

    def time(self, kind: type) -> list[str]:
        return [kind.__name__]

    def model(self, model: type[BaseModel]) -> str:
        raise NotImplementedError


class ArgumentSpeller(Speller):
    list_of = "Sequence[{}]"
    map_of = "Mapping[{}, {}]"

    def time(self, kind: type) -> list[str]:
        return ["datetime", "date", "str"]

    def model(self, model: type[BaseModel]) -> str:
        return "Mapping[str, Any]"


class ResultSpeller(Speller):
    """Also collects the models that it meets."""

    # What the generated module imports.
    _TAKEN = ("Any", "Field", "Literal", "Model")

    def __init__(self) -> None:
        self.models: dict[str, type[BaseModel]] = {}

    def choice(self, values: abc.Sequence[Any]) -> list[str]:
        # A newer node may answer with a word that this client has not heard of.
        return [*super().choice(values), *(type(value).__name__ for value in values)]

    def model(self, model: type[BaseModel]) -> str:
        name = model.__name__
        if name in self._TAKEN or not name.isidentifier():
            raise TypeError(
                f"{model!r} cannot go by that name in the client. Give it a subclass with another."
            )
        # Adding a prefix here instead would rename a class that users already import.
        if (first := self.models.setdefault(name, model)) is not model:
            raise TypeError(f"Two results are named {name}: {first!r} and {model!r}. Rename the newer one.")
        return name
