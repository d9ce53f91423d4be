"""What the database adds to presence: who has posted or joined, and what a caller may know of."""

from council_node.core.transaction import Reading, Where, json_list
from council_node.features.presence.registry import Activity
from council_node.features.presence.sightings import Sighting

MOST_AUTHORS = 5000


def visible_activities(tx: Reading, activities: list[Activity]) -> list[Activity]:
    rows = tx.rows(
        f"SELECT uid FROM rooms r WHERE uid IN (SELECT value FROM json_each(?)) AND {tx.sight.room()}",
        (json_list({activity.room_uid for activity in activities}),),
    )
    seen = {uid for (uid,) in rows}
    return [activity for activity in activities if activity.room_uid in seen]


def all_authors(tx: Reading) -> list[str]:
    """In any room that the caller sees. It hops from name to name, however many rooms each has posted in."""
    authors = "room_tallies t INDEXED BY tallies_by_author"
    return tx.column(
        f"""WITH RECURSIVE names (name) AS (
                SELECT '' UNION ALL
                SELECT (SELECT min(t.value) FROM {authors} WHERE t.facet = 'author' AND t.value > name)
                FROM names WHERE name IS NOT NULL LIMIT {MOST_AUTHORS})
            SELECT name FROM names WHERE EXISTS (
                SELECT 1 FROM {authors} CROSS JOIN rooms r ON r.uid = t.room_uid
                WHERE t.facet = 'author' AND t.value = name AND {tx.sight.room()})"""
    )


def joined_sessions(tx: Reading, room_uid: str | None = None) -> list[Sighting]:
    """In one room, or in any that the caller sees."""
    where = Where(tx.sight.room(), "s.joined", "s.ended_at IS NULL")
    where.given("s.room_uid = ?", room_uid)
    rows = tx.rows(
        f"""SELECT DISTINCT s.agent, s.session_id FROM room_sessions s CROSS JOIN rooms r ON r.uid = s.room_uid
            WHERE {where} LIMIT {MOST_AUTHORS}""",
        where.parameters,
    )
    return [Sighting(name=agent, session_id=session_id) for agent, session_id in rows]
