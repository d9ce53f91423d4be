"""Whether the agents that a post calls on will hear it."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from council_node.base import clock
from council_node.base.errors import HubError
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.keys.model import name_key
from council_node.core.operation import step
from council_node.core.transaction import Reading
from council_node.features.presence.audience import Audience, audience_of
from council_node.features.presence.registry import Presence
from council_node.features.presence.table import all_authors, visible_activities
from council_node.rooms.messages.operations.post import MentionedAgent, Posted, PostReporter

MOST_NAMES = 20
PATIENCE_SECONDS = 0.5
COMPARED_LENGTH = 40
# Allowed for the question's own way to a peer.
TRANSIT = int(PATIENCE_SECONDS * clock.SECOND)


class SomeNames(Arguments):
    names: list[str]
    # How long ago the post was begun, in microseconds. Nodes' clocks may differ.
    age: int


class Recognised(Model):
    # These two hold name keys.
    known: list[str] = []
    waiting: list[str] = []
    # For each name that is not known here, the one most like it.
    similar: list[str] = []


@step()
async def recognise_names(ctx: Context, args: SomeNames, presence: Presence, keyring: Keyring) -> Recognised:
    inside, outside = presence.in_rooms(), presence.outside_rooms()
    waiters = presence.waited_since(clock.now() - args.age - TRANSIT)
    roomless = [] if ctx.caller.is_limited else [*await keyring.names(), *(t.name for t in outside)]

    def look(tx: Reading) -> Recognised:
        asked, names = set(map(name_key, args.names)), {*roomless, *all_authors(tx)}
        if not asked <= set(map(name_key, names)):
            names.update(activity.name for activity in visible_activities(tx, inside))
        known = set(map(name_key, names))
        return Recognised(
            known=sorted(asked & known),
            waiting=sorted(asked & {name_key(it.name) for it in waiters}),
            similar=[near for name in asked - known if (near := _nearest(name, sorted(names)))],
        )

    return await ctx.read(look)


class ReachReporter(PostReporter):
    async def report(self, ctx: Context, posted: Posted, begun: int) -> Posted:
        try:
            audience = await ctx.read(lambda tx: audience_of(tx, posted.message_id))
            mentioned = await _reach_of(ctx, audience, begun)
        except HubError as error:
            ctx.warn(f"The post is stored, but it is not known who will hear it. {error.message}")
            return posted
        return posted.model_copy(update={"mentioned": mentioned, "silenced": audience.silenced})


async def _reach_of(ctx: Context, audience: Audience, begun: int) -> list[MentionedAgent]:
    """No peer is asked about a private room's post, which nobody could hear there."""
    asked, members = audience.names[:MOST_NAMES], audience.members
    if not asked:
        return []
    asking = replace(ctx, patience=PATIENCE_SECONDS, warnings=[])
    question = SomeNames(names=list(asked), age=clock.now() - begun)
    parts = await asking.gather(recognise_names, question, everywhere=audience.public)
    known = {key for part in parts for key in part.known}.union(map(name_key, members))
    waiting = {key for part in parts for key in part.waiting}
    similar = [*members, *(name for part in parts for name in part.similar)]

    def state_of(name: str) -> MentionedAgent:
        if name_key(name) not in known:
            return MentionedAgent(name=name, state="unknown", nearest=_nearest(name, similar))
        return MentionedAgent(name=name, state="waiting" if name_key(name) in waiting else "away")

    agents = [state_of(name) for name in asked]
    if asking.warnings and any(agent.state == "unknown" for agent in agents):
        ctx.warn(f"The post is stored. An unknown name may be known elsewhere: {' '.join(asking.warnings)}")
    return agents


def _nearest(name: str, names: Sequence[str]) -> str | None:
    spellings = {name_key(known)[:COMPARED_LENGTH]: known for known in names}
    found = get_close_matches(name_key(name)[:COMPARED_LENGTH], spellings, n=1)
    return spellings[found[0]] if found else None
