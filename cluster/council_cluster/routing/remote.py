"""Calling an operation on peers."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncGenerator, Collection, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import TypeVar

from pydantic import ValidationError

from council_cluster.mesh.membership.model import Member
from council_cluster.mesh.mesh import Mesh
from council_cluster.routing.sessionless import note_if_sessionless
from council_cluster.transport.envelope import Answer, Envelope, Unreachable
from council_cluster.transport.failures import SILENT, TIMED_OUT
from council_node.base.errors import (
    Busy,
    HubError,
    OutcomeUnknown,
    OwnerUnreachable,
    RoomMoving,
    UnknownOperation,
)
from council_node.base.model import ForwardedResult, Model, Result
from council_node.core.arguments import Arguments
from council_node.core.caller import Caller, Scope
from council_node.core.context import Context
from council_node.core.operation import Operation

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)

FAN_OUT_SECONDS = 2.0
# A peer that asks others on our behalf must be done before we give up on it.
RELAYED_FAN_OUT_SECONDS = 1.5
READ_SECONDS = 10.0
WRITE_SECONDS = 5.0
WRITE_ATTEMPTS = 3
RETRY_PAUSE = 0.4  # The pauses together outlast a channel's wait to reconnect.
# For a silent peer to show that it has just woken.
WAKING_SECONDS = 0.4
# For all the steps of one tool that writes. MCP clients give up after 60 s, and would miss the request id.
WHOLE_WRITE_SECONDS = 30.0


class Remote:
    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh

    def name_of(self, node_id: str) -> str:
        return self.mesh.name_of(node_id)

    def absence_of(self, node_id: str) -> str | None:
        """Why a peer is not expected to answer, if it is not."""
        peer = self.mesh.peer(node_id)
        if peer and peer.state != "alive":
            return _absence(peer)
        return SILENT if self.mesh.silence.is_silent(node_id) else None

    def absent(self) -> list[str]:
        """The names of the peers that are not expected to answer."""
        return sorted(peer.name for peer in self.mesh.peers() if self.absence_of(peer.id))

    async def forward(self, ctx: Context, operation: Operation[A, R], args: A, owner: str) -> R:
        """A write always goes with a request id, which makes it safe to send again."""
        request_id = (ctx.request_id or str(uuid.uuid4())) if operation.writes else ""
        envelope = _envelope(ctx, operation, args, request_id)
        seconds = WRITE_SECONDS if operation.writes else _patience(ctx) if ctx.allow_partial else READ_SECONDS
        name = self.name_of(owner)
        maybe_applied, reason = False, TIMED_OUT
        has_stand_in = not ctx.caller.via_peer and bool(
            operation.queueing or (ctx.accepts_copies and operation.from_copy)
        )
        # Nobody waits for a node's own work, such as a transfer, so that takes its whole time.
        watched = has_stand_in or not ctx.caller.is_node
        for attempt in range(WRITE_ATTEMPTS):
            if attempt:
                await asyncio.sleep(attempt * RETRY_PAUSE)
            peer = None if self.mesh.is_alive(owner) else self.mesh.peer(owner)
            if peer and peer.state in ("dead", "left") and not ctx.dial_dead_peers:
                reason = _absence(peer)
                break
            if watched and not has_stand_in and await self._is_still_silent(owner):
                reason = SILENT
                break
            if (left := ctx.deadline - time.monotonic()) <= 0:
                reason = TIMED_OUT
                break
            try:
                result = await self._call(ctx, operation, args, envelope, owner, min(seconds, left), watched)
            except RoomMoving:
                raise
            except Busy:
                if not maybe_applied:  # Otherwise an earlier attempt may be in the queue that is full.
                    raise
            except Unreachable as failure:
                reason = failure.reason
                maybe_applied |= operation.writes and failure.maybe_delivered
                # A peer that is just back can be heard from before our own connection to it is.
                reconnecting = self.mesh.is_alive(owner) and reason != TIMED_OUT and not ctx.allow_partial
                if reason == SILENT or not (maybe_applied or reconnecting):
                    break
            else:
                if operation.writes:
                    ctx.written_on.add(name)
                if isinstance(result, ForwardedResult) and not result.owner_node:
                    return result.model_copy(update={"owner_node": name})
                return result
        # Out of time, the tool's earlier steps may stand, and only its request id can finish it safely.
        if maybe_applied or time.monotonic() >= ctx.deadline:
            raise OutcomeUnknown(name, ctx.request_id or request_id, reason=reason)
        raise OwnerUnreachable(operation.subject(args) or operation.name, name, reason)

    async def ask_all(
        self,
        ctx: Context,
        operation: Operation[A, R],
        args: A,
        *,
        scopes: Mapping[str, Scope] | None = None,
        skip: Collection[str] = (),
    ) -> AsyncGenerator[tuple[Member, R | HubError | Unreachable]]:
        """Every peer's outcome, as it arrives. One that is not known to be alive costs no wait."""
        usual = _envelope(ctx, operation, args, ctx.request_id or "")
        scoped = {
            node_id: replace(usual, caller=_encoded(ctx.caller.within(scope)))
            for node_id, scope in (scopes or {}).items()
        }

        async def ask(peer: Member) -> tuple[Member, R | HubError | Unreachable]:
            if reason := self.absence_of(peer.id):
                return peer, Unreachable(reason, maybe_delivered=False)
            envelope = scoped.get(peer.id, usual)
            try:
                return peer, await self._call(ctx, operation, args, envelope, peer.id, _patience(ctx), True)
            except (HubError, Unreachable) as failure:
                return peer, failure

        asking = [asyncio.create_task(ask(peer)) for peer in self.mesh.peers() if peer.id not in skip]
        try:
            for outcome in asyncio.as_completed(asking):
                yield await outcome
        finally:
            for task in asking:
                task.cancel()

    async def _is_still_silent(self, node_id: str) -> bool:
        """A write that is not sent can be refused for certain, where one that is sent leaves a doubt."""
        if self.mesh.silence.is_silent(node_id):
            with suppress(TimeoutError):
                async with asyncio.timeout(WAKING_SECONDS):
                    await self.mesh.silence.proves_silent(node_id)
        return self.mesh.silence.is_silent(node_id)

    async def _call(
        self,
        ctx: Context,
        operation: Operation[A, R],
        args: A,
        envelope: Envelope,
        node_id: str,
        seconds: float,
        watched: bool,
    ) -> R:
        format = self.mesh.format_of(node_id)
        if unknown := {name for name, since in args.dispensable.items() if format < since}:
            known = args.model_dump_json(exclude=unknown, exclude_defaults=True)
            envelope = replace(envelope, arguments=known.encode())
        try:
            async with self.mesh.silence.watching(node_id) if watched else nullcontext():
                answer = await self.mesh.call(node_id, envelope, seconds)
        except TimeoutError:
            raise Unreachable(SILENT, maybe_delivered=True) from None
        try:
            result = _decode(ctx, operation, answer, self.name_of(node_id))
        except UnknownOperation:
            # What its format is known to lack is no news, and merely opening a page may ask for it.
            if format >= operation.since:
                self.mesh.conflicts.note_lacking(node_id, operation.name)
            elif subject := operation.subject(args):
                raise UnknownOperation(
                    f"{subject!r} lives on node {self.name_of(node_id)}, which runs an earlier release that "
                    "cannot do this. Upgrade that node, or move the room with transfer_room."
                ) from None
            raise
        note_if_sessionless(self.mesh, node_id, ctx, operation, args, result)
        return result


def _patience(ctx: Context) -> float:
    return min(ctx.patience, RELAYED_FAN_OUT_SECONDS if ctx.caller.via_peer else FAN_OUT_SECONDS)


def _absence(peer: Member) -> str:
    return {"left": "it has shut down", "dead": "it is down"}.get(peer.state, SILENT)


def _envelope(ctx: Context, operation: Operation[A, R], args: A, request_id: str) -> Envelope:
    # Without defaults, a parameter that an older peer lacks matters only when it is used.
    arguments = args.model_dump_json(exclude_defaults=True)
    return Envelope(operation.name, arguments.encode(), _encoded(ctx.caller), request_id)


def _encoded(caller: Caller) -> bytes:
    return caller.model_dump_json(exclude_defaults=True).encode()


def _decode(ctx: Context, operation: Operation[A, R], answer: Answer, node: str) -> R:
    if answer.failed:
        raise HubError.from_json(json.loads(answer.body))
    try:
        result = operation.result.model_validate_json(answer.body)
    except ValidationError as error:
        raise HubError(
            f"Node {node} answered {operation.name} in a form that this release cannot read. "
            "Run the same release on both."
        ) from error
    for warning in result.warnings if isinstance(result, Result) else ():
        ctx.warn(warning)
    return result
