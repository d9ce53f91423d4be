"""Following links outwards from one message, breadth first and across nodes."""

from typing import Annotated

from council_node.base.errors import HubError, is_silence
from council_node.base.model import Model, PagedResult
from council_node.core.arguments import MessageId, Paged, counted
from council_node.core.batches import distinct
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtMessage, step, tool
from council_node.core.transaction import Reading
from council_node.rooms.links.table import MessageLink, links_at
from council_node.rooms.messages.lineage import head_of, revisions_of
from council_node.rooms.messages.model import Excerpt
from council_node.rooms.messages.operations.fetch import OneMessage
from council_node.rooms.messages.table import MessageRow, load_excerpt, require_message

MAX_MESSAGES = 500
MAX_LINKS = 1000
EXCERPT_LENGTH = 80


class GetLinks(Paged):
    message_id: MessageId
    depth: Annotated[int, counted(1, 5)] = 1
    """Max 5."""


class LinkedMessage(Excerpt):
    distance: int
    retracted: bool = False


class LinkGraph(PagedResult):
    # Nearest first, from the one that was asked about. A link's end that is not here could not be read.
    messages: list[LinkedMessage]
    links: list[MessageLink]
    # Whether the walk stopped at its limit.
    cut: bool = False
    # The ids of the messages whose links lead further than `depth`.
    leading_further: list[str] = []


class Visit(OneMessage):
    distance: int = 0
    # Nodes of the last release turn it off for a walk's last step.
    with_links: bool = True


class Visited(Model):
    lineage: str
    message: LinkedMessage
    links: list[MessageLink] = []
    # For the starting point only: the revisions just before and after it.
    revisions: list[LinkedMessage] = []
    revision_links: list[MessageLink] = []


def _shown(tx: Reading, message: MessageRow, distance: int) -> LinkedMessage:
    excerpt = load_excerpt(tx, message, EXCERPT_LENGTH)
    return LinkedMessage(**dict(excerpt), distance=distance, retracted=message.retracted)


@step(AtMessage())
def visit_message(tx: Reading, args: Visit) -> Visited:
    """The starting point is shown as it was named, and any other message in its current revision."""
    named = require_message(tx, args.message_id)
    head = head_of(tx, named)
    links = links_at(tx, head, MAX_LINKS + 1) if args.with_links else []
    if args.distance:
        return Visited(lineage=head.lineage, message=_shown(tx, head, args.distance), links=links)
    chain = revisions_of(tx, named)
    place = chain.index(named)
    before, after = chain[:place][-1:], chain[place + 1 :][:1]
    return Visited(
        lineage=head.lineage,
        message=_shown(tx, named, 0),
        links=links,
        revisions=[_shown(tx, revision, 1) for revision in before + after],
        revision_links=[
            *(MessageLink(from_id=named.id, to_id=older.id, relation="revises") for older in before),
            *(MessageLink(from_id=newer.id, to_id=named.id, relation="revised_by") for newer in after),
        ],
    )


class _Walk:
    def __init__(self, start: Visited) -> None:
        self.start = start
        self.messages = {start.lineage: start.message}
        # Every id that a link has named, and the id that its message is shown under.
        self.shown_as = {start.lineage: start.message.id}
        self.links: list[MessageLink] = []
        self.cut = False

    def follow(self, links: list[MessageLink]) -> list[str]:
        """Take these links, as far as the limits allow. Return the ids that are new."""
        new = []
        for link in links:
            unseen = [end for end in (link.from_id, link.to_id) if end not in self.shown_as]
            if len(self.links) >= MAX_LINKS or len(self.shown_as) + len(unseen) > MAX_MESSAGES:
                self.cut = True
                continue
            self.links.append(link)
            self.shown_as |= {end: end for end in unseen}
            new += unseen
        return new

    def arrive(self, message_id: str, visited: Visited) -> list[MessageLink]:
        """Return the links to follow from here: none if the walk has been here before."""
        known = visited.lineage in self.messages
        shown = self.messages.setdefault(visited.lineage, visited.message)
        self.shown_as[message_id] = self.shown_as[visited.lineage] = shown.id
        return [] if known else visited.links

    def _leading_further(self, unfollowed: list[MessageLink]) -> list[str]:
        shown = self.shown_as | {it.id: it.id for it in (*self.messages.values(), *self.start.revisions)}
        ends = ([shown[end] for end in (it.from_id, it.to_id) if end in shown] for it in unfollowed)
        return distinct(known[0] for known in ends if len(known) == 1)

    def graph(self, unfollowed: list[MessageLink]) -> LinkGraph:
        # A link that was met at both its ends is listed once.
        links = dict.fromkeys(
            link.model_copy(
                update={"from_id": self.shown_as[link.from_id], "to_id": self.shown_as[link.to_id]}
            )
            for link in self.links
        )
        start, *others = self.messages.values()
        return LinkGraph(
            messages=[start, *self.start.revisions, *others],
            links=[*self.start.revision_links, *links],
            cut=self.cut,
            leading_further=self._leading_further(unfollowed),
        )


@tool(Access.READ, "hub", examples=[{"message_id": "5f3a9c1e"}, {"message_id": "8b27d4f0", "depth": 3}])
async def get_links(ctx: Context, args: GetLinks) -> LinkGraph:
    """See what a message links to and what links to it, with its replies and revisions."""
    start = await ctx.call(visit_message, Visit(message_id=args.message_id))
    walk, links = _Walk(start), start.links
    for distance in range(1, args.depth + 1):
        ids = walk.follow(links)
        visits = [Visit(message_id=each, distance=distance) for each in ids]
        links = []
        for message_id, outcome in zip(ids, await ctx.each(visit_message, visits), strict=True):
            if not isinstance(outcome, HubError):
                links += walk.arrive(message_id, outcome)
            elif is_silence(outcome):
                ctx.warn(outcome.message)
    return walk.graph(links)
