import asyncio
import os
import shlex
import uuid
from pathlib import Path

from council_node.base.errors import Conflict, StorageFailure
from council_node.base.model import PagedResult, Result
from council_node.core.arguments import Paged, Text, Write, local_path
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import tool
from council_node.core.transaction import Reading
from council_node.core.visibility import Sight
from council_node.features.conversations.export import rollout, save
from council_node.features.conversations.model import Conversation, Record, Todo, Untrusted
from council_node.features.conversations.reading import ending_of, require_conversation, todos_of

# About one reply's worth.
RECENT_MESSAGES, RECENT_EACH, RECENT_TOTAL = 20, 3000, 14_000
# About 100,000 tokens of English, which leaves a model room to work.
EXPORTED_MESSAGES, EXPORTED_EACH, EXPORTED_TOTAL = 2000, 40_000, 400_000


class ContinueSession(Paged):
    session: Text
    """A conversation's id, the agent's own id for it, or words of its title."""


class Session(PagedResult, Untrusted):
    conversation: Conversation
    todos: list[Todo]
    # The request that began it, unless that is among `messages`.
    opening: Record | None = None
    messages: list[Record]
    left_out: int


@tool(Access.READ, "context", examples=[{"session": "database migration"}])
def continue_session(tx: Reading, args: ContinueSession) -> Session:
    """Pick up one conversation of any agent: its title, todos, first request and latest messages."""
    conversation = require_conversation(tx, args.session.strip(), loosely=True)
    ending = ending_of(tx, conversation, most=RECENT_MESSAGES, each=RECENT_EACH, total=RECENT_TOTAL)
    return Session(
        conversation=conversation,
        todos=todos_of(tx, conversation),
        opening=ending.opening,
        messages=ending.recent,
        left_out=ending.left_out,
    )


class ExportSession(Write):
    session: Text
    """As for continue_session."""
    codex_home: Text | None = None
    """Codex's folder on the node's machine. Default: $CODEX_HOME, or ~/.codex."""


class Exported(Result):
    conversation_id: str
    thread_id: str
    path: str
    # To be run in `directory`.
    command: str
    directory: str
    messages: int
    left_out: int


@tool(Access.ADMINISTER, "context", examples=[{"session": "database migration"}])
async def export_session(ctx: Context, args: ExportSession) -> Exported:
    """Write a conversation's dialogue as a new Codex session, and get the command that resumes it."""
    Sight(ctx.caller).require_whole_node("Exporting a conversation")
    usual = Path.home() / ".codex"
    given = args.codex_home and local_path(args.codex_home, "codex_home", parameter="codex_home")
    home = Path(given or os.environ.get("CODEX_HOME") or usual)

    def prepare(tx: Reading) -> tuple[Exported, str]:
        conversation = require_conversation(tx, args.session.strip(), loosely=True)
        ending = ending_of(tx, conversation, most=EXPORTED_MESSAGES, each=EXPORTED_EACH, total=EXPORTED_TOTAL)
        if not ending.recent:
            raise Conflict(f"Conversation {conversation.id} has only tool calls. Use read_conversation.")
        thread_id = _thread_id(ctx, conversation)
        directory = conversation.directory or str(Path.home())
        setting = "" if home == usual else f"CODEX_HOME={shlex.quote(str(home))} "
        exported = Exported(
            conversation_id=conversation.id,
            thread_id=thread_id,
            path="",
            command=f"{setting}codex resume {thread_id}",
            directory=directory,
            messages=len(ending.recent) + bool(ending.opening),
            left_out=ending.left_out,
        )
        return exported, rollout(thread_id, directory, conversation, ending, todos_of(tx, conversation))

    exported, text = await ctx.read(prepare)
    try:
        path = await asyncio.to_thread(save, home, exported.thread_id, text)
    except OSError as error:
        raise StorageFailure(
            f"Could not write a session under {home}: {error.strerror}. Give another codex_home."
        ) from error
    return exported.model_copy(update={"path": str(path)})


def _thread_id(ctx: Context, conversation: Conversation) -> str:
    """A repeated request comes to the same id, and so to the file that it wrote."""
    if ctx.request_id is None:
        return str(uuid.uuid4())
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{ctx.here} {conversation.id} {ctx.request_id}"))
