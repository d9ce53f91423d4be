"""What a caller is told once all the steps of a call have ended."""

import logging

from council_cluster.routing.sessionless import sessionless_warnings
from council_cluster.transport.failures import SILENT
from council_node.base.errors import (
    Busy,
    HubError,
    NotFound,
    OutcomeUnknown,
    OwnerUnreachable,
    RoomMoving,
    RoomNotFound,
)
from council_node.base.model import Result
from council_node.core.context import Context
from council_node.core.operation import R

log = logging.getLogger(__name__)

WARNINGS_IN_ERROR = 3
WAYS_OUT = (
    " This needs the owner, but a post to its room is queued meanwhile. "
    "If the node is gone for good, an operator can take over its rooms from a mirror with `council adopt`."
)


def with_warnings(result: R, ctx: Context) -> R:
    warnings = [*ctx.warnings, *sessionless_warnings(ctx)]
    if not warnings or not isinstance(result, Result):
        return result
    return result.model_copy(update={"warnings": list(dict.fromkeys([*result.warnings, *warnings]))})


def for_whole_call(error: HubError, ctx: Context, request_id: str | None, *, writes: bool) -> HubError:
    """A step's error may say more than is true of the call."""
    if isinstance(error, Busy) and not isinstance(error, RoomMoving) and ctx.written_on and ctx.request_id:
        error = OutcomeUnknown(min(ctx.written_on), ctx.request_id, partly=True)
    if isinstance(error, NotFound) and (unsaid := [it for it in ctx.warnings if it not in error.message]):
        error.message += f" Not everything could be read: {' '.join(unsaid[:WARNINGS_IN_ERROR])}"
    # A room that is not listed can neither be queued for nor adopted.
    has_ways_out = writes and not isinstance(error, RoomNotFound)
    error = error.for_caller()
    if has_ways_out and _is_about_absent_owner(error) and error.fields["owner"] != ctx.identity.name:
        error.message += WAYS_OUT
    return _naming(error, request_id)


def internal_error(operation: str, node: str) -> HubError:
    """Call it while the exception is being handled, which it logs."""
    log.exception("An operation failed", extra={"operation": operation})
    return HubError(f"{operation} failed inside node {node}. Its log has the details.")


def _is_about_absent_owner(error: HubError) -> bool:
    if isinstance(error, OutcomeUnknown):
        return error.fields.get("reason") == SILENT
    return isinstance(error, OwnerUnreachable)


def _naming(error: HubError, request_id: str | None) -> HubError:
    """With the request id as the caller must repeat it, where an observer has added to it."""
    if (
        request_id
        and (used := error.fields.get("request_id", request_id)).endswith(request_id)
        and used != request_id
    ):
        error.message = error.message.replace(repr(used), repr(request_id))
        error.fields["request_id"] = request_id
    return error
