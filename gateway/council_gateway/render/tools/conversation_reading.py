from council_gateway.render.advice import advice, explained
from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.text import count, inline, name, names, quoted, when
from council_node.features.conversations.model import Conversation, Record, Todo
from council_node.features.conversations.operations.read import (
    ConversationPage,
    ReadConversation,
    read_conversation,
)
from council_node.features.conversations.operations.session import (
    Exported,
    Session,
    continue_session,
    export_session,
)
from council_node.features.conversations.search_model import ContextHit
from council_node.features.matters.operations.conversations import ConversationList, list_conversations
from council_node.features.matters.operations.record import RecordReading, read_record
from council_node.features.matters.operations.search import ContextFound, search_context


@renders(list_conversations)
def _list(result: ConversationList) -> Document | str:
    if not result.conversations:
        return explained("No conversations. context_status says what has been archived.")
    return Document([result.caution, *(Block(f"- {_line(it)}", key=it.id) for it in result.conversations)])


@renders(read_conversation)
def _page(page: ConversationPage, args: ReadConversation) -> Document:
    head = [] if args.page else [f"Conversation {_line(page.conversation)}", *_todos(page.todos)]
    records: list[Block | str] = [_record(record) for record in page.records]
    footer = {"previous_page": page.previous_page} if page.previous_page else {}
    return Document([page.caution, *head, *(records or ["No records."])], footer)


@renders(read_record)
def _reading(reading: RecordReading) -> Document:
    record, conversation = reading.record, reading.conversation
    source = f"From {_line(conversation)}" if conversation else f"A cited copy, from {name(reading.agent)}."
    revisions = f"Revisions, oldest first: {names(reading.revisions)}" if reading.revisions else ""
    stretch = f"characters {reading.offset} to {reading.offset + len(record.text)} of {record.length}"
    text = (
        f"{stretch}\n{quoted(record.text)}"
        if record.text
        else f"nothing is kept past character {reading.offset}"
    )
    return Document(
        [reading.caution, source, revisions, Block(f"{_heading(record)} | {text}", key=record.id)],
        {"length": record.length},
        cursors={"next_offset": reading.next_offset},
    )


@renders(search_context)
def _found(found: ContextFound) -> Document:
    notes = [inline(explained(note)) for note in found.notes]
    if not found.hits:
        return Document([Absence("Nothing found."), *notes])
    hits = [Block(f"{_origin(hit)}\n{quoted(hit.text)}", key=hit.id) for hit in found.hits]
    return Document([found.caution, *notes, *hits])


@renders(continue_session)
def _session(session: Session) -> Document:
    messages = f" and {count(session.left_out, 'message')}" if session.left_out else ""
    gap = explained(f"Left out: tool calls{messages}. read_conversation has everything.")
    opening: list[Block | str] = ["## First request", _record(session.opening)] if session.opening else []
    return Document(
        [
            session.caution,
            f"Conversation {_line(session.conversation)}",
            *_todos(session.todos),
            *opening,
            "## Latest messages",
            *map(_record, session.messages),
            gap,
        ],
        {"conversation_id": session.conversation.id},
    )


@renders(export_session)
def _exported(result: Exported) -> Document:
    gap = f" and {count(result.left_out, 'earlier message')}" if result.left_out else ""
    return Document(
        [
            f"Wrote {count(result.messages, 'message')} to {name(result.path)}, leaving out tool calls{gap}.",
            f"On the node's machine, in {name(result.directory)}, run: {inline(result.command)}",
        ],
        {"thread_id": result.thread_id, "command": result.command},
    )


def _origin(hit: ContextHit) -> str:
    facts = [f"**{hit.id}**", name(hit.speaker), when(hit.created_at)]
    if hit.superseded:
        facts.append("superseded")
    if hit.offset:
        facts.append(f"offset {hit.offset}")
    if hit.kind == "note":
        facts.append(
            f"{name(hit.status or '')} {name(hit.note_kind or '')} in matter {name(hit.matter or '')}"
        )
    else:
        facts.append(f"{name(hit.agent or '')} {hit.conversation_id}: {inline(hit.title or '(untitled)')}")
    return " | ".join(facts)


def _line(it: Conversation) -> str:
    facts = [name(it.agent), when(it.updated_at), count(it.record_count, "record")]
    if it.directory:
        facts.append(f"in {name(it.directory)}")
    return f"**{it.id}** | {' | '.join(facts)} | {inline(it.title) or '(untitled)'}"


def _todos(todos: list[Todo]) -> list[str]:
    return ["## Todos", *(f"- [{name(it.status)}] {inline(it.text)}" for it in todos)] if todos else []


def _heading(record: Record) -> str:
    revision = f" | revision {record.revision}" if record.revision > 1 else ""
    return f"**{record.id}** | {name(record.role)} | {when(record.created_at)}{revision}"


def _record(record: Record) -> Block:
    text = f"{_heading(record)}\n{quoted(record.text)}"
    if (shown := len(record.text)) < record.length:
        rest = advice(": read_record has the rest")
        text += f"\n_(cut at {shown} of {record.length} characters{rest})_"
    return Block(text, key=record.id)
