"""Calling a tool for someone at the dashboard, who has buttons and no tools."""

from collections.abc import Mapping
from typing import Any

from council_gateway.hub.hub import Hub
from council_gateway.render.next_steps import next_step_for
from council_node.base.errors import HubError
from council_node.base.model import Failure, Model
from council_node.core.caller import Caller
from council_node.core.catalog import AnyOperation

# The dashboard's scripts send it, with the value `page`.
AUDIENCE_HEADER = "Council-Audience"


def for_page(text: str) -> str:
    return next_step_for("page", text)


async def call_for_page(hub: Hub, tool: AnyOperation, given: Mapping[str, Any], caller: Caller) -> Model:
    try:
        _, result = await hub.call(tool, given, caller)
    except HubError as error:
        # A copy, since calls that waited for the same thing may share one error.
        raise HubError.from_json(error.to_json() | {"message": for_page(error.message)}) from error
    reworded = {
        field: list(map(_reworded, remarks))
        for field in ("warnings", "failures", "notes")
        if isinstance(remarks := getattr(result, field, None), list) and remarks
    }
    return result.model_copy(update=reworded) if reworded else result


def _reworded(remark: object) -> object:
    if isinstance(remark, Failure):
        return remark.model_copy(update={"message": for_page(remark.message)})
    return for_page(remark) if isinstance(remark, str) else remark
