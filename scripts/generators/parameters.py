from pydantic.fields import FieldInfo

from council_gateway.hub.parameters import parameters_of
from council_node.core.catalog import AnyOperation


def parameters(tool: AnyOperation) -> dict[str, FieldInfo]:
    """The ones that MCP advertises, in the same order."""
    arguments: type = tool.arguments
    return {name: one.field for name, one in parameters_of(arguments).items() if one.listed}
