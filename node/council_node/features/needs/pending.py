"""Mentions and replies that wait in this node's outbox. They keep their ids, so a person is notified once."""

from collections.abc import Iterator

from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.people import ANY_PERSON
from council_node.core.transaction import Reading
from council_node.features.inbox.model import Audience
from council_node.features.needs.model import TEXT_LENGTH, Need, Reason, need_id, room_path
from council_node.features.needs.names import Posters, people_among
from council_node.features.needs.operations import list_posters
from council_node.features.needs.sources import Found, NeedSource
from council_node.features.needs.table import addressees_of
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.model import clip
from council_node.rooms.operations.read import InRoom
from council_node.rooms.pending import (
    QUEUED,
    RETURNED,
    QueuedPost,
    QueueObserver,
    Surroundings,
    destination_of,
    pending_post,
)


class AddressPeople(QueueObserver):
    async def queueing(self, ctx: Context, post: QueuedPost, around: Surroundings) -> QueuedPost:
        if not post.audience:
            return post
        audience = Audience.model_validate_json(post.audience)
        draft = Draft(post.author, "", mentions=audience.mentions, replied_author=audience.replied_author)
        named = await ctx.read(lambda tx: addressees_of(tx, draft))
        people = {name: why for name, why in named.items() if not (name in ANY_PERSON and why == "mention")}
        if people != named:
            posters = await around.from_copy(list_posters, InRoom(room_id=post.room_id)) or Posters()
            for name in sorted(await ctx.read(lambda tx: people_among(tx, posters, private=False))):
                people.setdefault(name, "mention")
        for own in post.author, ctx.caller.person or "":
            people.pop(name_key(own), None)
        return post._replace(audience=audience.model_copy(update={"people": people}).model_dump_json())


def _queued_mentions(tx: Reading, names: list[str]) -> Iterator[Found]:
    for row in tx.rows(
        """SELECT message_id, destination, room_id, project, audience FROM outbox
           WHERE json_extract(nullif(audience, ''), '$.people') != '{}' ORDER BY position DESC"""
    ):
        people = Audience.model_validate_json(row["audience"]).people
        reason: Reason | None = next((people[name] for name in names if name in people), None)
        if reason and tx.sight.sees(destination_of(row)):
            post = pending_post(tx, row["message_id"], TEXT_LENGTH + 1)
            need = Need(
                id=need_id(post.id),
                kind=reason,
                room_id=post.room_id,
                private=False,
                node=post.node,
                who=post.session or post.author,
                path=room_path(post.room_id),
                at=post.created_at,
                text=clip(post.text, TEXT_LENGTH),
                message_id=post.id,
                pending=True,
            )
            yield Found(need, row["destination"], post.id)


QUEUED_MENTIONS = NeedSource(_queued_mentions, lambda notice: notice.kind in (QUEUED, RETURNED))
