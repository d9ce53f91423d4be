"""Searching the notes of this node's matters. They are messages, so the search of messages does the work."""

from council_node.base import clock
from council_node.core.transaction import Reading, Where
from council_node.features.conversations.search_model import EXCERPT, ContextHit, PartialHits, Rank
from council_node.features.embeddings.indexer import EmbeddedQuery
from council_node.features.matters.notes import load_notes
from council_node.features.matters.table import require_matter
from council_node.features.search.by_meaning import search_fused
from council_node.features.search.fusion import RANKED
from council_node.features.search.model import Hit, Search


def find_notes(
    tx: Reading,
    query: str,
    asked: EmbeddedQuery | None,
    *,
    matter_id: str | None,
    until: int,
    after: Rank | None,
    limit: int,
) -> PartialHits:
    search = Search(
        query=query, room_id=matter_id, until=clock.to_datetime(until), limit=RANKED, excerpt=EXCERPT
    )
    found = search_fused(tx, search, asked, rooms="SELECT room_uid FROM matters")
    hits = sorted(found.hits, key=_rank, reverse=True)
    return PartialHits(
        hits=[_as_note(tx, hit) for hit in [it for it in hits if after is None or _rank(it) < after][:limit]],
        found=bool(hits),
        any_word=found.any_word,
        cut=found.cut,
        behind=found.behind,
    )


def _rank(hit: Hit) -> Rank:
    return Rank.of(hit.score, clock.to_stored(hit.created_at), hit.id)


def _as_note(tx: Reading, hit: Hit) -> ContextHit:
    matter = require_matter(tx, hit.room_id)
    [note] = load_notes(tx, matter, Where.of("m.id = ?", hit.id), limit=1, length=0)
    return ContextHit(
        kind="note",
        id=hit.id,
        score=hit.score,
        created_at=hit.created_at,
        text=hit.text,
        speaker=note.author,
        superseded=bool(note.replaced_by or hit.superseded_by),
        matter=matter.name,
        note_kind=note.kind,
        status=note.status,
    )
