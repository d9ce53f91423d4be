"""Arguments as agents really send them, made into what an operation declares."""

import json
import math
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from council_gateway.client.values import as_list, is_blank
from council_gateway.hub.parameters import COMMON, Parameter, Shape, parameters_of
from council_node.base import limits
from council_node.base.errors import InvalidArgument

A = TypeVar("A", bound=BaseModel)

# Gemini CLI adds this to every tool's schema.
IGNORED = frozenset({"wait_for_previous"})
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SHOWN = 60


def parse_arguments(arguments: type[A], given: Mapping[str, Any], *, strict: bool) -> A:
    """With `strict`, as for a write, an unknown parameter is an error: `dryrun` must not delete."""
    parameters = parameters_of(arguments)
    if strict and (unknown := unknown_parameters(arguments, given)):
        name, advice = next(iter(unknown.items()))
        raise InvalidArgument(
            f"There is no parameter {name!r}. {advice} Nothing was changed.", parameter=name
        )
    values = {}
    for name, parameter in parameters.items():
        if name in given and not is_blank(value := given[name]):
            value = _coerced(parameter, value)
            if not (parameter.zero_is_default and value == 0):
                values[name] = value
        if parameter.required and values.get(name, []) == []:
            raise _refusal(name, f"is required, and takes {_describe(parameter.shape)}")
    try:
        return arguments.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        reason = str(first["ctx"]["error"]) if first["type"] == "value_error" else None
        if not first["loc"]:
            raise InvalidArgument(reason or first["msg"]) from None
        name = str(first["loc"][0])
        if first["type"] == "literal_error":
            shape = parameters[name].shape
            reason = f"takes {_describe(shape.item or shape)}"
        reason = reason or f"is not valid: {first['msg']}"
        raise _refusal(
            name, f"{reason}, not {_shown(first['input'])}" if reason.startswith("takes") else reason
        ) from None


def unknown_parameters(arguments: type[BaseModel], given: Mapping[str, Any]) -> dict[str, str]:
    """Each name that the operation does not have, with advice."""
    parameters = parameters_of(arguments)
    if given.keys() <= parameters.keys():
        return {}
    unknown = [name[:_SHOWN] for name in given if name not in parameters and name not in IGNORED]
    return {name: _advice(name, parameters) for name in unknown[:5]}


def _advice(name: str, parameters: Mapping[str, Parameter]) -> str:
    listed = [parameter.name for parameter in parameters.values() if parameter.listed]
    lower = name.lower()
    own = [real for real in listed if real not in COMMON]
    overlapping = [real for real in own if real.startswith(lower) or {*real.split("_")} & {*lower.split("_")}]
    if nearest := get_close_matches(lower, listed, n=1, cutoff=0.75) or sorted(overlapping, key=len):
        return f"Did you mean {nearest[0]!r}?"
    return f"The parameters are: {', '.join(listed)}."


def holds_lone_surrogate(value: Any) -> bool:
    try:
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        return True
    return False


def _refusal(name: str, reason: str) -> InvalidArgument:
    return InvalidArgument(f"Parameter {name!r} {reason}.", parameter=name)


def _shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."


def _describe(shape: Shape) -> str:
    if shape.choices:
        return f"one of: {', '.join(shape.choices)}"
    if shape.model:
        return f"an object with {', '.join(parameters_of(shape.model))}"
    return {
        "string": "text",
        "integer": "a whole number",
        "number": "a number",
        "boolean": "true or false",
        "time": "a date or time such as 2026-03-01 or 2026-03-01T14:30:00Z",
        "array": "a list: an array, or text with commas",
    }[shape.kind]


class _Refused(Exception):
    """A value has the right shape and is still not taken. Its text says why."""


def _coerced(parameter: Parameter, value: Any) -> Any:
    try:
        return _to(parameter.shape, value)
    except _Refused as refusal:
        reason = str(refusal)
    except (ValueError, RecursionError):
        reason = f"takes {_describe(parameter.shape)}, not {_shown(value)}"
    raise _refusal(parameter.name, reason)


def _to(shape: Shape, value: Any) -> Any:
    """Raises ValueError for a value that does not fit the shape."""
    if shape.item:
        items = as_list(value)
        if len(items) > limits.LIST_ITEMS:
            raise _Refused(f"has {len(items):,} items, and the limit is {limits.LIST_ITEMS}")
        return [_to(shape.item, item) for item in items if not is_blank(item)]
    if shape.model:
        if not isinstance(fields := json.loads(value) if isinstance(value, str) else value, dict):
            raise ValueError
        return parse_arguments(shape.model, fields, strict=True)
    if isinstance(value, list | dict):
        raise ValueError
    text = value if isinstance(value, str) else json.dumps(value)
    if _UNSTORABLE.search(text):
        raise _Refused("holds a NUL character or a lone surrogate, which cannot be stored. Remove it")
    if shape.kind == "boolean":
        if (flag := _FLAGS.get(text.strip().lower())) is None:
            raise ValueError
        return flag
    if shape.kind in ("integer", "number"):
        return _number(text, whole=shape.kind == "integer")
    return _choice(text, shape.choices) if shape.choices else text


def _choice(text: str, choices: tuple[str, ...]) -> str:
    """Anything else is left for the declaration to accept or refuse."""

    def plain(word: str) -> str:
        return re.sub("[-_ ]", "", word.strip().lower())

    return next((choice for choice in choices if plain(choice) == plain(text)), text)


def _number(text: str, *, whole: bool) -> float:
    number = float(text)
    if not math.isfinite(number) or (whole and not number.is_integer()):
        raise ValueError
    return int(number) if whole else number
