"""What a caller without a key is told, where a call is not simply refused."""

from council_node.base.model import Model, Result
from council_node.core.caller import Caller, needs_key
from council_node.core.catalog import AnyOperation


def with_advice_on_keys(result: Model, tool: AnyOperation, caller: Caller) -> Model:
    """A listing shows such a caller only the rooms that are open to everyone, and must not pass for all."""
    if caller.role != "anonymous" or tool.place or not isinstance(result, Result):
        return result
    advice = needs_key("Anything but a room that is open to everyone").message
    return result.model_copy(update={"warnings": [*result.warnings, advice]})
