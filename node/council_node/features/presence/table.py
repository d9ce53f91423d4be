"""What the database adds to presence: who has ever posted, and which activities a caller may know of."""

from council_node.core.transaction import Reading, json_list
from council_node.features.presence.registry import Activity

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
    rows = tx.rows(
        f"""WITH RECURSIVE names (name) AS (
                SELECT '' UNION ALL
                SELECT (SELECT min(t.value) FROM {authors} WHERE t.facet = 'author' AND t.value > name)
                FROM names WHERE name IS NOT NULL LIMIT {MOST_AUTHORS})
            SELECT name FROM names WHERE EXISTS (
                SELECT 1 FROM {authors} CROSS JOIN rooms r ON r.uid = t.room_uid
                WHERE t.facet = 'author' AND t.value = name AND {tx.sight.room()})"""
    )
    return [name for (name,) in rows]
