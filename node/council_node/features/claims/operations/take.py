import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from council_node.base.errors import Conflict
from council_node.base.model import ForwardedResult
from council_node.core.arguments import Name, RoomId, Speaker, Text, WaitSeconds, Write
from council_node.core.caller import SYSTEM, Access
from council_node.core.calls import CallObserver
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.feed import topics
from council_node.core.feed.feed import Feed, Subscription
from council_node.core.feed.model import Notice
from council_node.core.operation import A, AtRoom, tool
from council_node.core.requests import Request
from council_node.core.transaction import Writing
from council_node.core.waits import Waits
from council_node.features.claims import events
from council_node.features.claims.confirming import ARBITER_SECONDS, confirm
from council_node.features.claims.conflicts import ClaimConflict
from council_node.features.claims.granting import Grant, grant, wanted_claim
from council_node.features.claims.hooks import ClaimObserver
from council_node.features.claims.model import REPOSITORIES_FORMAT, HeldClaim, Repo
from council_node.features.claims.paths import normalised
from council_node.rooms.table import require_room
from council_node.store import Store

LONGEST_SECONDS = 86_400


def _lifetime(seconds: int) -> int:
    if not 0 <= seconds <= LONGEST_SECONDS:
        raise ValueError(f"takes 1 to {LONGEST_SECONDS:,} seconds")
    return seconds


class TakeClaim(Write):
    room_id: RoomId
    author: Annotated[Name, Speaker]
    task: Name | None = None
    paths: Annotated[list[str], AfterValidator(normalised)] = []
    """Repo-relative files, folders/ or globs."""
    ttl_seconds: Annotated[int, AfterValidator(_lifetime)] = 0
    note: Text = ""
    repo: Repo | None = None
    wait_seconds: WaitSeconds = 0

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.task or self.paths):
            raise ValueError("Say what to claim: give task, paths or both.")
        return self


class ClaimGranted(HeldClaim, ForwardedResult):
    renewed: bool = False


async def _until_granted(
    ctx: Context,
    args: TakeClaim,
    attempt: Callable[[TakeClaim], Awaitable[ClaimGranted]],
    feed: Feed,
    waits: Waits,
) -> ClaimGranted:
    deadline = asyncio.get_running_loop().time() + args.wait_seconds
    wanted = topics.kinds(events.FREEING) if args.wait_seconds else []
    with feed.subscribe(SYSTEM, events.frees_claims, topics=wanted) as notices:
        while True:
            try:
                return await attempt(args.model_copy(update={"wait_seconds": 0}))
            except Conflict as refusal:
                may_be_free = False
                if "holder" in refusal.fields:
                    async with waits.until(ctx.caller, deadline):
                        await _change_to(refusal.fields.get("claim_id"), notices)
                        may_be_free = True
                if not may_be_free:
                    raise


async def _change_to(claim_id: str | None, notices: Subscription) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(events.LOOK_AGAIN_SECONDS):
            while True:
                if any(_may_free(claim_id, entry.notice) for entry in await notices.take()):
                    return


def _may_free(claim_id: str | None, notice: Notice) -> bool:
    """A caller that was not told which claim is in its way must not be woken by its own refused attempt."""
    if not notice.kind.startswith("claim."):
        return True
    return notice.subject == claim_id if claim_id else notice.kind in (events.RELEASED, events.EXPIRED)


@tool(
    Access.WRITE,
    "daily",
    "core",
    "team",
    at=AtRoom(),
    waiting=_until_granted,
    examples=[
        {
            "room_id": "api-auth-redesign",
            "author": "codex",
            "task": "token endpoint",
            "paths": ["src/auth/**"],
        }
    ],
)
async def claim(ctx: Context, args: TakeClaim, store: Store, database: Database) -> ClaimGranted:
    """Hold a task or paths before you work on them. Claim again to renew."""
    request = Request.of(ctx.caller, ctx.request_id, "claim", "room_id", args) if ctx.request_id else None

    def reply(granted: Grant) -> ClaimGranted:
        held = dict(granted.claim, title=granted.title)
        return ClaimGranted(**held, renewed=granted.renewed, warnings=ctx.warnings)

    def remember(tx: Writing, granted: Grant) -> None:
        if request:
            request.apply_once(tx, ClaimGranted, partial(reply, granted))

    def decide(tx: Writing) -> Grant | ClaimConflict | ClaimGranted:
        if request and (earlier := request.earlier_result(tx, ClaimGranted)):
            return earlier
        room = require_room(tx, args.room_id)
        details = args.model_dump(include={"task", "paths", "repo", "note", "ttl_seconds"})
        outcome = grant(tx, room, wanted_claim(tx, room, args.author, **details))
        if isinstance(outcome, Grant) and not outcome.pending:
            remember(tx, outcome)
        return outcome

    if args.task:
        for observer in database.hooks(ClaimObserver):
            await observer.screen(ctx, args.room_id, args.task)

    # A claim that waits for its arbiter may yet be undone, so nobody is refused for it straight away.
    loop = asyncio.get_running_loop()
    patient_until = loop.time() + ARBITER_SECONDS
    while True:
        seen = store.events.latest
        outcome = await ctx.write(decide)
        if not isinstance(outcome, ClaimConflict) or outcome.hold.confirmed or loop.time() >= patient_until:
            break
        await store.events.wait_for(events.settles_a_claim, seen, patient_until - loop.time())

    if isinstance(outcome, ClaimGranted):
        return outcome
    if isinstance(outcome, ClaimConflict):
        raise outcome.refusal(ctx.caller, args.room_id)
    if conflict := await confirm(ctx, outcome, partial(remember, granted=outcome)):
        raise conflict.refusal(ctx.caller, args.room_id)
    return reply(outcome)


class EarlierOwners(CallObserver):
    """A node of the first release refuses `repo`, which the bridge adds to every claim."""

    async def forwarding(self, ctx: Context, args: A, owner: str) -> A:
        if not (
            isinstance(args, TakeClaim) and args.repo and ctx.cluster.format_of(owner) < REPOSITORIES_FORMAT
        ):
            return args
        if args.paths:
            ctx.warn(
                "the room's node runs an earlier release that knows no repository's arbiter, so this claim holds "
                "only within its room. Upgrade that node."
            )
        return args.model_copy(update={"repo": None})
