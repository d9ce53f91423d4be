"""Which tools a client is shown. Listing is not permission: any tool can be called by name."""

from functools import cache

from mcp_types import Tool, ToolAnnotations

from council_gateway.api.schemas import input_schema
from council_node.app import catalog
from council_node.core.arguments import Keyed
from council_node.core.caller import Caller
from council_node.core.catalog import AnyOperation


def listed_tools(selection: frozenset[str], caller: Caller) -> list[Tool]:
    return [
        _describe(operation, keyed=caller.name is not None)
        for operation in catalog().tools.values()
        if operation.tool
        and selection & {operation.name, *operation.tool.sets}
        and (caller.may(operation.tool.access) or _takes_a_key_instead(operation, caller))
    ]


def _takes_a_key_instead(operation: AnyOperation, caller: Caller) -> bool:
    return caller.role == "anonymous" and issubclass(operation.arguments, Keyed)


@cache
def _describe(operation: AnyOperation, *, keyed: bool) -> Tool:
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
