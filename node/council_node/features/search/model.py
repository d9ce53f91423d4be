from council_node.base.model import Model
from council_node.core.arguments import Arguments, Name, Project, RoomId, Since, Text, Until
from council_node.rooms.messages.model import Excerpt, Reference


class Search(Arguments):
    """A search, as each node is asked it."""

    query: Text | None = None
    room_id: RoomId | None = None
    author: Name | None = None
    message_type: Name | None = None
    project: Project | None = None
    since: Since | None = None
    until: Until | None = None
    limit: int
    # The length of each excerpt. None asks for the whole text.
    excerpt: int | None
    semantic: bool = False


class Hit(Excerpt):
    # Higher is better, on one scale for every node. Zero without a query.
    score: float = 0
    superseded_by: list[Reference] = []


class Hits(Model):
    hits: list[Hit] = []
    # No message had every word, so these have some of them.
    any_word: bool = False
    # There were more matches than could be ranked, and the oldest were left out.
    cut: bool = False
    # For a search by meaning: the node, why it matched words only, and whether it has messages yet to embed.
    node: str = ""
    words_only: str | None = None
    behind: bool = False


def best_first(hits: list[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: (hit.score, hit.created_at, hit.id), reverse=True)
