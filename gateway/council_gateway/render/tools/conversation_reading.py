from council_gateway.render.document import Block, Document, renders
from council_gateway.render.text import count, inline, name, quoted, when
from council_node.conversations.operations.read import (
    ConversationList,
    ConversationPage,
    ListConversations,
    ReadConversation,
    list_conversations,
    read_conversation,
)
from council_node.conversations.reading_model import Conversation, Record, Todo


@renders(list_conversations)
def _list(result: ConversationList, args: ListConversations) -> Document | str:
    if not result.conversations:
        return "No conversations. context_status says what has been archived."
    return Document([result.caution, *(Block(f"- {_line(it)}", key=it.id) for it in result.conversations)])


@renders(read_conversation)
def _page(page: ConversationPage, args: ReadConversation) -> Document:
    head = [] if args.page else [f"Conversation {_line(page.conversation)}", *_todos(page.todos)]
    records = [_record(record) for record in page.records]
    footer = {"previous_page": page.previous_page} if page.previous_page else {}
    return Document([page.caution, *head, *(records or ["No records."])], footer)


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
        text += f"\n_(cut at {shown} of {record.length} characters: read_record has the rest)_"
    return Block(text, key=record.id)
