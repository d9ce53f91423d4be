"""Which tools a client is shown. Listing is not permission: any tool can be called by name."""

from functools import cache
from typing import get_args

from mcp_types import Tool, ToolAnnotations

from council_gateway.schemas import input_schema
from council_node import catalog
from council_node.arguments import Keyed
from council_node.caller import Caller
from council_node.errors import InvalidArgument
from council_node.operation import ToolSet

SETS: tuple[str, ...] = get_args(ToolSet)
# With these the default list stays within 40, the lowest cap that a known client has.
DEFAULT = frozenset({"hub", "check_inbox", "cluster_status"})


def parse_selection(text: str | None) -> frozenset[str]:
    """The value of `?tools=`: sets, and single tools too."""
    words = frozenset(word.strip().lower() for word in (text or "").split(",")) - {""}
    if unknown := sorted(words - {"all", *SETS, *catalog.tools()}):
        raise InvalidArgument(f"?tools= takes all, or a comma list of {', '.join(SETS)}; not {unknown[0]!r}.")
    return frozenset(catalog.tools()) if "all" in words else words or DEFAULT


def listed_tools(selection: frozenset[str], caller: Caller) -> list[Tool]:
    return [
        _describe(operation, keyed=caller.name is not None)
        for operation in catalog.tools().values()
        if operation.tool
        and selection & {operation.name, *operation.tool.sets}
        and (caller.may(operation.tool.access) or _takes_a_key_instead(operation, caller))
    ]


def _takes_a_key_instead(operation: catalog.AnyOperation, caller: Caller) -> bool:
    return caller.role == "anonymous" and issubclass(operation.arguments, Keyed)


@cache
def _describe(operation: catalog.AnyOperation, *, keyed: bool) -> Tool:
    assert operation.tool is not None
    schema = input_schema(operation)
    if keyed and operation.speaker_field in (required := schema.get("required", [])):
        schema = schema | {"required": [name for name in required if name != operation.speaker_field]}
    return Tool(
        name=operation.name,
        description=operation.description,
        input_schema=schema,
        annotations=ToolAnnotations(
            read_only_hint=not operation.writes,
            destructive_hint=operation.tool.destructive,
            open_world_hint=False,
        ),
    )
