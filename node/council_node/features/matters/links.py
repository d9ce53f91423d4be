"""What a matter is linked to on its node.

Only people's and agents' own verdicts are stored. Automatic links are worked out when they are asked for, so
they are never behind the archive or the matter's keywords, and a stored rejection always outweighs them.
"""

from collections.abc import Iterator

from council_node.core.transaction import Reading, json_list
from council_node.features.conversations.words import role_token
from council_node.features.matters.model import Link, Matter, Relation
from council_node.store.words import words_of

# The newest records that are looked at for each name or keyword, and conversations for each directory.
MOST_FOR_EACH = 2000


def stored_links(tx: Reading, matter: Matter) -> list[Link]:
    rows = tx.rows(
        f"""SELECT * FROM matter_links l WHERE matter_uid = ? AND {tx.sight.rows_of("matter_links", "l")}
            ORDER BY created_at DESC""",
        (matter.uid,),
    )
    return [Link(**row) for row in rows]


def relations_of(tx: Reading, matter: Matter) -> list[Relation]:
    rows = tx.rows(
        f"""SELECT other_name AS name, reason FROM matter_relations x
            WHERE matter_uid = ? AND {tx.sight.rows_of("matter_relations", "x")} ORDER BY name""",
        (matter.uid,),
    )
    return [Relation(**row) for row in rows]


def linked_conversations(tx: Reading, matter: Matter) -> dict[str, Link]:
    """By conversation id, without those that were rejected."""
    stored = stored_links(tx, matter)
    links = {link.target: link for link in stored if link.kind == "conversation"}
    unwanted = [it.target for it in stored if it.kind == "directory" and it.status == "rejected"]
    for reason, conversations in _suggestions(tx, matter, stored):
        for conversation_id, directory in conversations:
            if conversation_id not in links and not any(_is_within(directory, it) for it in unwanted):
                links[conversation_id] = Link(
                    kind="conversation", target=conversation_id, status="auto", reason=reason
                )
    return {target: link for target, link in links.items() if link.status != "rejected"}


def _is_within(directory: str | None, parent: str) -> bool:
    return directory is not None and f"{directory}/".startswith(f"{parent.rstrip('/')}/")


def _suggestions(
    tx: Reading, matter: Matter, stored: list[Link]
) -> Iterator[tuple[str, list[tuple[str, str | None]]]]:
    """Reasons, strongest first, each with the ids and directories of the conversations that it holds for."""

    def where(condition: str, *parameters: str) -> list[tuple[str, str | None]]:
        rows = tx.rows(
            f"""SELECT c.id, c.directory FROM conversations c
                WHERE {tx.sight.rows_of("conversations", "c")} AND ({condition})
                ORDER BY c.updated_at DESC LIMIT {MOST_FOR_EACH}""",
            parameters,
        )
        return [(row["id"], row["directory"]) for row in rows]

    def holding(record_ids: str) -> str:
        return f"c.key IN (SELECT conversation_key FROM conversation_records WHERE id IN ({record_ids}))"

    confirmed = [link for link in stored if link.status == "confirmed"]
    rejected = json_list(it.target for it in stored if it.kind == "record" and it.status == "rejected")
    records = json_list(link.target for link in confirmed if link.kind == "record")
    yield "one of its records is linked", where(holding("SELECT value FROM json_each(?)"), records)
    yield (
        "a note cites it",
        where(holding("SELECT record_id FROM matter_copies WHERE room_uid = ?"), matter.uid),
    )
    for path in (link.target for link in confirmed if link.kind == "directory"):
        below = path.rstrip("/")
        # "0" is the character after "/".
        within = where(
            "c.directory = ? OR (c.directory >= ? AND c.directory < ?)", path, f"{below}/", f"{below}0"
        )
        yield f"it ran in {path}", within
    for term in (matter.name, *matter.aliases, *matter.keywords):
        if words := words_of(term):
            yield (
                f"it mentions {term!r}",
                where(_MENTIONING, f'words: "{" ".join(words)}" NOT scope: "{role_token("tool")}"', rejected),
            )


_MENTIONING = f"""c.key IN (
    SELECT e.conversation_key FROM conversation_words w CROSS JOIN conversation_records e ON e.key = w.rowid
    WHERE conversation_words MATCH ? AND e.id NOT IN (SELECT value FROM json_each(?))
    ORDER BY w.rowid DESC LIMIT {MOST_FOR_EACH})"""
