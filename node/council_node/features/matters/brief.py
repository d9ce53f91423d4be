"""Where a matter stands, in a reply of bounded size."""

from collections import defaultdict
from typing import Any

from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Where, json_list, with_datetimes
from council_node.features.matters.links import linked_conversations, relations_of, stored_links
from council_node.features.matters.model import (
    SETTLED,
    Brief,
    Disagreement,
    Link,
    LinkedConversation,
    Matter,
    Note,
)
from council_node.features.matters.notes import CURRENT, load_notes
from council_node.rooms.messages.model import clip

# The newest notes of each kind that a brief is drawn from.
CONSIDERED = 1000
EXCERPT = 300
SIDES, EVIDENCE = 4, 40
PART_SHOWN = 100
SHOWN = {
    "decisions": 10,
    "open_tasks": 15,
    "closed_tasks": 3,
    "disagreements": 4,
    "opinions": 4,
    "memories": 6,
    "conversations": 6,
    "links": 15,
    "related": 10,
}


def unsettled(notes: list[Note]) -> list[Note]:
    return [note for note in notes if note.status not in SETTLED]


def disagreements_among(notes: list[Note]) -> list[Disagreement]:
    """The notes are current ones, the newest first."""
    views = unsettled([note for note in notes if note.kind in ("decision", "opinion")])
    return [*_differing_views(views), *_differing_states([note for note in notes if note.kind == "task"])]


def brief_of(tx: Reading, matter: Matter, part: str | None = None, offset: int = 0) -> Brief:
    """The list that `part` names is given at length, from `offset` on."""

    def current(*kinds: str) -> list[Note]:
        where = Where(CURRENT)
        where.add("coalesce(n.kind, 'message') IN (SELECT value FROM json_each(?))", json_list(kinds))
        return load_notes(tx, matter, where, limit=CONSIDERED, length=EXCERPT, order="m.seq DESC")

    tasks = current("task")
    decisions, opinions = unsettled(current("decision")), unsettled(current("opinion"))
    disagreements = disagreements_among([*decisions, *opinions, *tasks])
    disputed = {note.id for it in disagreements for note in it.notes}
    conversations = linked_conversations(tx, matter)
    whole: dict[str, list[Any]] = {
        "decisions": decisions,
        "open_tasks": unsettled(tasks),
        "closed_tasks": [task for task in tasks if task.status in SETTLED],
        "disagreements": disagreements,
        "opinions": [note for note in opinions if note.id not in disputed],
        "memories": unsettled(current("memory", "message")),
        "conversations": list(conversations),
        "links": [
            it for it in stored_links(tx, matter) if it.status != "rejected" and it.kind != "conversation"
        ],
        "related": relations_of(tx, matter),
    }
    spans = {name: slice(0, most) for name, most in SHOWN.items()}
    if part:
        spans[part] = slice(offset, offset + PART_SHOWN)
    shown = {name: items[spans[name]] for name, items in whole.items()}
    shown["conversations"] = _most_recent(tx, conversations, spans["conversations"])
    cited = [note for name in ("decisions", "open_tasks", "opinions", "memories") for note in shown[name]]
    cited += [note for it in shown["disagreements"] for note in it.notes]
    return Brief(
        matter=matter,
        evidence=list(dict.fromkeys(it for note in cited for it in note.evidence))[:EVIDENCE],
        omitted={name: len(rest) for name, items in whole.items() if (rest := items[spans[name].stop :])},
        **shown,
    )


def _differing_views(notes: list[Note]) -> list[Disagreement]:
    """Several authors say different things on one topic. An opinion in reply takes up the topic it answers."""
    topics: dict[str, str] = {}
    groups = defaultdict[str, list[Note]](list)
    for note in sorted(notes, key=lambda it: it.seq):
        answered = topics.get(note.reply_to or "") if note.kind == "opinion" else None
        topics[note.id] = answered or name_key(note.topic)
        groups[topics[note.id]].append(note)
    newest_first = sorted(groups.values(), key=lambda group: -group[-1].seq)
    return [
        Disagreement(topic=group[0].topic, notes=sides[-SIDES:])
        for group in newest_first
        if len(sides := _last_of_each_author(group)) > 1
        and len({(name_key(it.body), it.clipped and it.id) for it in sides}) > 1
    ]


def _differing_states(tasks: list[Note]) -> list[Disagreement]:
    """One author has ended a task, and another has opened it since."""
    groups = defaultdict[str, list[Note]](list)
    for task in tasks:
        groups[name_key(task.topic)].append(task)
    return [
        Disagreement(topic=group[0].topic, notes=group[:SIDES][::-1])
        for group in groups.values()
        if len({task.status in SETTLED for task in group}) > 1
    ]


def _last_of_each_author(notes: list[Note]) -> list[Note]:
    return sorted({name_key(note.author): note for note in notes}.values(), key=lambda note: note.seq)


def _most_recent(tx: Reading, links: dict[str, Link], span: slice) -> list[LinkedConversation]:
    rows = tx.rows(
        f"""SELECT c.id, c.agent, c.title, c.directory, c.updated_at, e.id AS last_record,
                   substr(e.text, 1, {EXCERPT + 1}) AS last_words
            FROM (SELECT * FROM conversations c
                  WHERE id IN (SELECT value FROM json_each(?)) AND {tx.sight.rows_of("conversations", "c")}
                  ORDER BY updated_at DESC LIMIT ? OFFSET ?) c
            LEFT JOIN conversation_records e ON e.key = (
                SELECT key FROM conversation_records WHERE conversation_key = c.key AND NOT revised
                AND role != 'tool' ORDER BY seq DESC LIMIT 1)
            ORDER BY c.updated_at DESC""",
        (json_list(links), span.stop - span.start, span.start),
    )
    return [
        LinkedConversation(
            **with_datetimes(row, "updated_at") | {"last_words": clip(row["last_words"] or "", EXCERPT)},
            status=links[row["id"]].status,
            reason=links[row["id"]].reason,
        )
        for row in rows
    ]
