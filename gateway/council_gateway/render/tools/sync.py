from collections.abc import Iterator

from council_gateway.render.advice import explained
from council_gateway.render.document import Document, renders
from council_gateway.render.text import count, inline, name, names, when
from council_node.features.conversations.model import ContextStatus, SyncRun
from council_node.features.conversations.operations.sync import (
    ConversationPurged,
    NameSource,
    SourceChanged,
    add_context_source,
    context_status,
    purge_conversation,
    refresh_context,
    remove_context_source,
)
from council_node.features.matters.operations.memory_sources import MemorySource, register_memory_source


@renders(context_status)
@renders(refresh_context)
def _status(status: ContextStatus) -> Document | str:
    if not status.readable:
        return "This node's archive of conversations is not open to this key. Matters and their notes may be."
    lines = [
        f"The archive holds {count(status.conversations, 'conversation')} "
        f"with {count(status.records, 'record')}."
    ]
    if not status.conversations and not status.sources:
        lines.append("Nothing is read until the operator runs `council sync`.")
    if run := status.running:
        lines.append(
            explained(
                f"A sync is running, and has read {run.files_read} of {count(run.files_to_read, 'file')}.",
                "Follow it with context_status.",
            )
        )
    if status.last_run:
        lines += _account(status.last_run)
    lines += [f"- Source: {source.kind} at {name(source.path)}" for source in status.sources]
    return Document(
        lines,
        {"conversations": status.conversations, "records": status.records, "running": bool(status.running)},
    )


def _account(run: SyncRun) -> Iterator[str]:
    yield (
        f"The last sync ({when(run.finished_at or run.started_at)}) read {run.files_read} of "
        f"{count(run.files, 'file')}, and added {count(run.new_records, 'record')} and "
        f"{count(run.new_revisions, 'revision')}. {count(run.error_count, 'error')}, "
        f"{count(run.bad_lines, 'unreadable line')}."
    )
    if run.failure:
        yield f"It stopped early. {inline(run.failure)}"
    yield from (f"- Error in {name(error.path)}: {inline(error.message)}" for error in run.errors)


@renders(add_context_source)
def _added(result: SourceChanged, args: NameSource) -> str:
    lead = "Now following" if result.changed else "Already following"
    return explained(
        f"{lead} {args.kind} at {name(result.source.path)}.", "refresh_context reads it at once."
    )


@renders(remove_context_source)
def _removed(result: SourceChanged, args: NameSource) -> str:
    source = f"{args.kind} at {name(result.source.path)}"
    if result.changed:
        return f"No longer following {source}. What was archived stays."
    return explained(f"This node was not following {source}.", "context_status lists its sources.")


@renders(purge_conversation)
def _purged(result: ConversationPurged) -> str:
    text = f"Purged {result.conversation_id} and {count(result.records, 'record')}, for good."
    if not result.scrubbed:
        text += " The node is still erasing its bytes from the disk."
    return f"{text} These backups may still hold it: {names(result.copies)}." if result.copies else text


@renders(register_memory_source)
def _followed(result: MemorySource) -> str:
    matter, path = name(result.matter), inline(result.path)
    if result.revision is None:
        return f"{matter} no longer follows {path}. Its notes stay."
    return (
        f"{matter} follows {path}, by {name(result.author)}. "
        f"Revision {result.revision.number} is note {result.revision.note_id}."
    )
