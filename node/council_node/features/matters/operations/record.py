from typing import Annotated

from pydantic import Field

from council_node.base.errors import InvalidArgument, NotFound
from council_node.base.model import Model, PagedResult
from council_node.core.arguments import Arguments, Name, Paged, counted
from council_node.core.batches import offset_of, page_at
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading
from council_node.features.conversations.model import Conversation, Record, Untrusted
from council_node.features.conversations.reading import RECORD, RECORDS, record_of, require_conversation
from council_node.features.matters.evidence import RECORD_PREFIX, find_copy

MOST_REVISIONS = 20


class ReadRecord(Paged):
    record: Name
    offset: Annotated[int, Field(ge=0)] = 0
    """In characters."""
    length: Annotated[int, counted(8000, 100_000)] = 8000
    """Default 8000."""


class RecordReading(PagedResult, Untrusted):
    record: Record
    agent: str
    offset: int
    next_offset: int | None = None
    # None for the copy that a matter keeps of a record that it cites.
    conversation: Conversation | None = None
    # The ids of its latest revisions, oldest first, if it has several.
    revisions: list[str] = []


class RecordSlice(Arguments):
    record: Name
    offset: int
    length: int


class MaybeRecord(Model):
    reading: RecordReading | None = None


@step(from_copy=True)
def record_here(tx: Reading, args: RecordSlice) -> MaybeRecord:
    return MaybeRecord(reading=_archived(tx, args) or _copied(tx, args))


@tool(Access.READ, "context", examples=[{"record": "r_7d793037a0760186"}])
async def read_record(ctx: Context, args: ReadRecord) -> RecordReading:
    """Read one record of a conversation, by an id from a search or from a note's evidence."""
    if not args.record.startswith(RECORD_PREFIX):
        raise InvalidArgument(
            f"A record's id begins with {RECORD_PREFIX}, and {args.record!r} does not. "
            "For a conversation use read_conversation, and for a note get_messages.",
            parameter="record",
        )
    offset = offset_of(args.page) if args.page else args.offset
    wanted = RecordSlice(record=args.record, offset=offset, length=args.length)
    # A peer's public matter may cite it.
    for everywhere in False, True:
        for answer in await ctx.gather(record_here, wanted, everywhere=everywhere):
            if answer.reading:
                return answer.reading
    missing = "No node that answered has a" if ctx.warnings else "There is no"
    raise NotFound(
        f"{missing} record {args.record!r} that you may read. Take ids from search_context or read_notes.",
        silent=ctx.silent,
    )


def _archived(tx: Reading, args: RecordSlice) -> RecordReading | None:
    row = tx.row(
        f"""SELECT {RECORD}, cr.conversation_key, cr.position, c.id AS conversation_id FROM {RECORDS}
            WHERE cr.id = ? AND {tx.sight.rows_of("conversations", "c")}""",
        (args.record,),
    )
    if row is None:
        return None
    revisions = tx.column(
        """SELECT id FROM conversation_records WHERE conversation_key = ? AND position = ?
           ORDER BY revision DESC LIMIT ?""",
        (row["conversation_key"], row["position"], MOST_REVISIONS),
    )
    conversation = require_conversation(tx, row["conversation_id"])
    reading = _reading(record_of(row, args.length, args.offset), conversation.agent, args, len(row["text"]))
    ids = revisions[::-1] if len(revisions) > 1 else []
    return reading.model_copy(update={"conversation": conversation, "revisions": ids})


def _copied(tx: Reading, args: RecordSlice) -> RecordReading | None:
    if (copy := find_copy(tx, args.record)) is None:
        return None
    text = copy.text[args.offset : args.offset + args.length]
    record = Record(
        id=copy.record_id, role=copy.role, created_at=copy.created_at, text=text, length=copy.length
    )
    return _reading(record, copy.agent, args, len(copy.text))


def _reading(record: Record, agent: str, args: RecordSlice, kept: int) -> RecordReading:
    end = args.offset + len(record.text)
    more = end < kept
    return RecordReading(
        record=record,
        agent=agent,
        offset=args.offset,
        next_offset=end if more else None,
        next_page=page_at(end) if more else None,
    )
