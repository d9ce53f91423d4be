"""Answering a peer's call. It runs here or fails, and is never passed on, so it cannot go round in a circle."""

import asyncio
import json
from contextlib import ExitStack
from functools import lru_cache

from pydantic import ValidationError

from council_cluster.routing.admission import waits
from council_cluster.routing.call_log import logged
from council_cluster.routing.outcomes import internal_error, with_warnings
from council_cluster.routing.router import Router
from council_cluster.transport.envelope import Answer, Envelope
from council_node import __version__
from council_node.base.errors import HubError, UnknownOperation
from council_node.core.arguments import Arguments, ArrivingRoom, marked
from council_node.core.caller import Caller
from council_node.core.catalog import AnyOperation
from council_node.core.context import Context
from council_node.core.node import Node
from council_node.core.operation import A, Operation, R


async def answer(router: Router, envelope: Envelope, sender: str) -> Answer:
    origin = router.mesh.name_of(sender) if router.mesh else None
    try:
        with logged(envelope.operation, origin):
            operation, args, caller = _open(router.node, envelope)
            if router.peers:
                await router.peers.hold.wait(operation, args, caller.through_peer(), sender)
            await router.node.keyring.recheck(caller)
            ctx = router.context(operation, args, _through_peer(envelope.caller), envelope.request_id or None)
            ctx.origin = origin
            running = _run(router, await _admit(router, operation, args, caller), ctx, operation, args)
            # The peer may hang up, but a write with several steps must not stop between them.
            result = await (asyncio.shield(running) if operation.writes else running)
        return Answer(with_warnings(result, ctx).model_dump_json(exclude_defaults=True).encode())
    except HubError as error:
        failure = error
    except Exception:
        failure = internal_error(envelope.operation, router.node.identity.name)
    return Answer(json.dumps(failure.to_json()).encode(), failed=True)


def _open(node: Node, envelope: Envelope) -> tuple[AnyOperation, Arguments, Caller]:
    try:
        operation = node.catalog.for_peers[envelope.operation]
        args = operation.arguments.model_validate_json(envelope.arguments)
        caller = _as_sent(envelope.caller)
    except (KeyError, ValidationError) as error:
        raise UnknownOperation(
            f"Node {node.identity.name} runs release {__version__}, which cannot do "
            f"{envelope.operation} in this form. Upgrade that node."
        ) from error
    return operation, args, caller


async def _admit(router: Router, operation: Operation[A, R], args: A, sent: Caller) -> ExitStack:
    """Mirroring and the like are never queued, and nor is a long poll.

    Nor is a step of a call that the sender was itself forwarded. That holds a place there already,
    and two such calls could otherwise wait for each other.
    """
    if sent.is_node or sent.via_peer or waits(args):
        return ExitStack()
    return await router.admission.admit(writes=operation.writes, forwarded=True)


async def _run(router: Router, place: ExitStack, ctx: Context, operation: Operation[A, R], args: A) -> R:
    peers = router.peers
    run = peers.mirror_reads.answer if ctx.on_copy and peers else router.run_here
    with place:
        if peers and operation.writes and not ctx.caller.is_node:
            place.enter_context(peers.writes.running(operation.subject(args) or operation.name))
        if peers and (uid := marked(args, ArrivingRoom)):
            place.enter_context(peers.moves.arriving({uid}))
        return await run(ctx, operation, args)


@lru_cache(64)
def _as_sent(encoded: bytes) -> Caller:
    return Caller.model_validate_json(encoded)


@lru_cache(64)
def _through_peer(encoded: bytes) -> Caller:
    return _as_sent(encoded).through_peer()
