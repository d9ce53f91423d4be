"""Whether the agents and sessions that a post calls on will hear it."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from council_node.base import clock
from council_node.base.errors import HubError
from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.context import Context
from council_node.core.feed import topics
from council_node.core.feed.feed import Feed
from council_node.core.keys.keyring import Keyring
from council_node.core.keys.model import name_key
from council_node.core.operation import step
from council_node.core.people import people
from council_node.core.transaction import Reading
from council_node.features.presence.audience import Addressee, Audience, agent_part, audience_of
from council_node.features.presence.registry import Presence
from council_node.features.presence.table import all_authors, joined_sessions, visible_activities
from council_node.features.sessions.rosters import Liveness
from council_node.rooms.messages.operations.post import MentionedAgent, Posted, PostReporter

PATIENCE_SECONDS = 0.5
# For the nodes that are asked first. One that takes longer is asked again with the rest.
FIRST_PATIENCE_SECONDS = 0.2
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
    # For each of those that wait, its sessions that do, and None if it also waits without one.
    waiting_in: dict[str, list[str | None]] = {}
    # For each name that is not known here, the one most like it.
    similar: list[str] = []


@step()
async def recognise_names(ctx: Context, args: SomeNames, presence: Presence, keyring: Keyring) -> Recognised:
    inside, outside = presence.in_rooms(), presence.outside_rooms()
    asked = set(map(name_key, args.names))
    agents = asked | set(map(agent_part, asked))
    waiting: defaultdict[str, list[str | None]] = defaultdict(list)
    for waiter in presence.waited_since(clock.now() - args.age - TRANSIT):
        if (key := name_key(waiter.name)) in agents:
            waiting[key].append(waiter.session_id)
    roomless = [] if ctx.caller.is_limited else [*await keyring.names(), *(t.name for t in outside)]

    def look(tx: Reading) -> Recognised:
        names = {*roomless, *all_authors(tx)}
        if not asked <= set(map(name_key, names)):
            names.update(activity.name for activity in visible_activities(tx, inside))
            names.update(_session_names(tx, agents, asked))
            names.update(() if tx.caller.is_limited else people(tx).values())
        known = set(map(name_key, names))
        return Recognised(
            known=sorted(asked & known),
            waiting=sorted(waiting),
            waiting_in=waiting,
            similar=[near for name in asked - known if (near := _nearest(name, sorted(names)))],
        )

    return await ctx.read(look)


def _session_names(tx: Reading, agents: Collection[str], asked: Collection[str]) -> Iterator[str]:
    """What the live sessions of these agents answer to. A limited caller knows only those in its rooms."""
    in_sight = {it.session_id for it in joined_sessions(tx)} if tx.caller.is_limited else None
    for session in (it for agent in agents for it in Liveness(tx, agent).live.values()):
        if in_sight is None or session.id in in_sight:
            yield from (session.agent, session.name)
            if session.former_name and name_key(session.former_name) in asked:
                yield session.former_name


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
    if not audience.addressees:
        return []

    def question() -> SomeNames:
        return SomeNames(names=[it.name for it in audience.addressees], age=clock.now() - begun)

    # No other node's answer could change "waiting", so a post that wakes all its addressees asks few.
    if audience.public and (likely := ctx.with_services(_where_all_may_wait, ctx, audience)):
        answers = await asyncio.gather(*(_answer_of(ctx, it, question()) for it in likely))
        agents = _states(audience, [part for parts in answers for part in parts])
        if all(agent.state == "waiting" for agent in agents):
            return agents
    asking = replace(ctx, patience=PATIENCE_SECONDS, warnings=[])
    agents = _states(audience, await asking.gather(recognise_names, question(), everywhere=audience.public))
    if asking.warnings and any(agent.state == "unknown" for agent in agents):
        ctx.warn(f"The post is stored. An unknown name may be known elsewhere: {' '.join(asking.warnings)}")
    return agents


def _where_all_may_wait(ctx: Context, audience: Audience, feed: Feed) -> list[str]:
    """The nodes that have lately wanted the addressees' posts, or none if some addressee has no such node."""
    nodes: set[str] = set()
    for topic in (topics.posts_for(it.agent_key) for it in audience.addressees):
        wanting = feed.interest.peers_wanting(topic) + ([ctx.here] if feed.interest.includes(topic) else [])
        if not wanting:
            return []
        nodes.update(wanting)
    return sorted(nodes)


async def _answer_of(ctx: Context, node_id: str, question: SomeNames) -> list[Recognised]:
    asking = replace(ctx, allow_partial=True, patience=FIRST_PATIENCE_SECONDS, warnings=[])
    try:
        return await asking.ask(recognise_names, question, of=node_id)
    except HubError:
        return []


def _states(audience: Audience, parts: Sequence[Recognised]) -> list[MentionedAgent]:
    members = audience.members
    known = {key for part in parts for key in part.known}.union(map(name_key, members))
    # A node of an earlier release names only the agents.
    waiting = {(key, id) for part in parts for key in part.waiting for id in part.waiting_in.get(key, [None])}
    similar = [*members, *(name for part in parts for name in part.similar)]

    def state_of(addressee: Addressee) -> MentionedAgent:
        name = addressee.name
        if name_key(name) not in known:
            nearest = _nearest(name, similar)
            return MentionedAgent(name=name, state="unknown", nearest=nearest, passed_to=addressee.passed_to)
        heard = any((addressee.agent_key, id) in waiting for id in addressee.listeners)
        return MentionedAgent(name=name, state="waiting" if heard else "away")

    return list(map(state_of, audience.addressees))


def _nearest(name: str, names: Sequence[str]) -> str | None:
    spellings = {name_key(known)[:COMPARED_LENGTH]: known for known in names}
    found = get_close_matches(name_key(name)[:COMPARED_LENGTH], spellings, n=1)
    return spellings[found[0]] if found else None
