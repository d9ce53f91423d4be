"""What matters add to an agent's briefing: the decisions that were accepted, and what is still open."""

from collections.abc import Iterator

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Where
from council_node.features.brief.decisions import IS_DECISION, standing_in
from council_node.features.brief.model import BriefEntry, Order, opening
from council_node.features.brief.sources import Asked, Found, Source
from council_node.features.matters.brief import EXCERPT, disagreements_among
from council_node.features.matters.model import Matter
from council_node.features.matters.notes import CURRENT, load_notes
from council_node.features.matters.table import load_matters

# Open questions come from this many of a matter's newest messages, if it was active this lately.
CONSIDERED = 200
LATELY = 30 * clock.DAY

_ACCEPTED = (
    "EXISTS (SELECT 1 FROM matter_notes WHERE message_id = {0}.id AND status IN ('accepted', 'confirmed'))"
)
_TOPIC = "lower(substr({0}.content, 1, instr({0}.content, char(10))))"
# Of the accepted decisions on one topic, the last stands. A plain post of that type is no note, and has no status.
_STANDS = f"""(NOT EXISTS (SELECT 1 FROM matter_notes WHERE message_id = m.id)
    OR {_ACCEPTED.format("m")} AND NOT EXISTS (
    SELECT 1 FROM messages l INDEXED BY decisions_by_room
    WHERE l.room_uid = m.room_uid AND {IS_DECISION.format("l")} AND l.created_at >= m.created_at AND l.seq > m.seq
      AND {_ACCEPTED.format("l")} AND {_TOPIC.format("l")} = {_TOPIC.format("m")}))"""


def accepted_decisions(tx: Reading, asked: Asked) -> Iterator[Found]:
    return standing_in(tx, asked, [matter.uid for matter in load_matters(tx, _in_scope(tx, asked))], _STANDS)


def open_questions(tx: Reading, asked: Asked) -> Iterator[Found]:
    """One entry for each matter."""
    where = _in_scope(tx, asked)
    where.add(
        "r.updated_at > ? AND r.updated_at <= ?", 0 if asked.room else clock.now() - LATELY, asked.until
    )
    for matter in load_matters(tx, where):
        if open_points := _open_in(tx, matter):
            entry = BriefEntry(
                kind="matter",
                room_id=matter.id,
                at=matter.updated_at,
                text=opening("; ".join(open_points)),
                advice="Open a matter with continue_matter.",
            )
            yield Order(-clock.to_stored(matter.updated_at), key=matter.uid[:8]), entry


def _in_scope(tx: Reading, asked: Asked) -> Where:
    """A matter that is linked to a room or a project belongs to it."""

    def linked(kind: str) -> str:
        return f"""EXISTS (SELECT 1 FROM matter_links k WHERE k.matter_uid = r.uid AND k.kind = '{kind}'
                   AND k.target = ? AND k.status = 'confirmed' AND {tx.sight.rows_of("matter_links", "k")})"""

    where = Where()
    if asked.room:
        where.add(f"r.uid = ? OR {linked('room')}", asked.room.uid, asked.room.id)
    if asked.project:
        where.add(f"r.project = ? OR {linked('project')}", asked.project, asked.project)
    return where


def _open_in(tx: Reading, matter: Matter) -> list[str]:
    recent = Where.of(f"m.seq > (SELECT last_seq FROM rooms WHERE uid = ?) - {CONSIDERED}", matter.uid)
    recent.add(f"n.kind IN ('decision', 'opinion', 'task') AND {CURRENT}")
    notes = load_notes(tx, matter, recent, limit=CONSIDERED, length=EXCERPT, order="m.seq DESC")
    last_decisions = {name_key(it.topic): it for it in reversed(notes) if it.kind == "decision"}
    decided = {
        topic: it.seq for topic, it in last_decisions.items() if it.status in ("accepted", "confirmed")
    }
    disputed = {
        name_key(it.topic): f"Disputed: {it.topic}"
        for it in disagreements_among(notes)
        if decided.get(name_key(it.topic), 0) < it.notes[-1].seq
    }
    proposed = [
        f"Proposed: {it.topic}"
        for topic, it in reversed(last_decisions.items())
        if it.status == "proposed" and topic not in disputed
    ]
    sharing = ["Sharing it waits for a person"] if matter.proposal and not matter.proposal.declined else []
    return [*sharing, *disputed.values(), *proposed]


BRIEF_SOURCES = [Source("decisions", accepted_decisions), Source("questions", open_questions, group=1)]
