"""`council sync`: choosing sources, having a node read them, and showing how it goes."""

import os
import signal
import sys
from pathlib import Path

import typer

from council_gateway.cli import terminal
from council_gateway.cli.temporary_node import Ask
from council_gateway.cli.terminal import Failed
from council_gateway.render.text import count
from council_node.features.conversations.formats import usual_places
from council_node.features.conversations.formats.model import AGENTS
from council_node.features.conversations.model import ContextStatus, Source
from council_node.features.conversations.operations.sync import ConversationPurged, SourceChanged

PROGRESS_SECONDS = 2


def parse_source(text: str) -> Source:
    kind, _, path = text.partition("=")
    if (kind := kind.strip().lower()) not in AGENTS or not path.strip():
        raise typer.BadParameter(f"{text!r} is not KIND=PATH, where KIND is one of {', '.join(AGENTS)}.")
    full = os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111  Path's raises for an unknown ~user.
    if full != full.encode(errors="replace").decode():
        raise typer.BadParameter(f"The path {full!r} is not UTF-8. Give a folder above it.")
    return Source.model_validate({"kind": kind, "path": full})


async def sync(ask: Ask, sources: list[Source], yes: bool, verify: bool) -> ContextStatus:
    before = ContextStatus.model_validate(await ask("context_status", {}))
    newly_named = [source for source in sources if source not in before.sources]
    if not sources and before.readable:
        sources = _offer_usual_places(before.sources, yes)
    for source in sources:
        await ask("add_context_source", source.model_dump())
    waiting = {"wait_seconds": PROGRESS_SECONDS}
    terminal.note("Looking for what is new")
    status = ContextStatus.model_validate(await ask("refresh_context", {**waiting, "verify": verify}))
    while run := status.running:
        terminal.note(
            f"Read {run.files_read:,} of {run.files_to_read:,} files, "
            f"{run.bytes_read / 1e6:,.0f} of {run.bytes_to_read / 1e6:,.0f} MB: {run.new_records:,} new records"
        )
        status = ContextStatus.model_validate(await ask("context_status", waiting))
    if status.records == before.records:
        # Another agent's log is good JSON in which nothing is a message, so it raises no error.
        for source in newly_named:
            terminal.warn(f"Nothing new came from {source.path}. Check that it holds {source.kind} logs.")
    return status


def show_status(status: ContextStatus, as_json: bool) -> None:
    """A bad line or file is a warning. Only a sync that stopped early has failed."""
    if as_json:
        terminal.say_json(status)
    if (run := status.last_run) is None:
        raise Failed("The node restarted during the sync. Sync again to go on.")
    for error in run.errors:
        terminal.warn(f"{error.path}: {error.message}")
    if run.error_count > len(run.errors):
        terminal.warn(f"And {run.error_count - len(run.errors):,} more.")
    if run.failure:
        raise Failed(f"{run.failure} What was read is kept, and the next sync goes on from there.")
    if as_json:
        return
    if not status.sources:
        terminal.say("No agent's logs are followed. Add some with `council sync --source KIND=PATH`.")
        return
    terminal.say_table(["KIND", "SOURCE"], [[source.kind, source.path] for source in status.sources])
    terminal.say()
    terminal.say(
        f"Read {run.files_read} of {count(run.files, 'file')}, and added "
        f"{count(run.new_conversations, 'conversation')}, {count(run.new_records, 'record')} and "
        f"{count(run.new_revisions, 'revision')}."
    )
    if run.error_count:
        terminal.say(f"{count(run.error_count, 'error')}, {count(run.bad_lines, 'unreadable line')}.")
    terminal.say(
        f"The archive holds {count(status.conversations, 'conversation')} with "
        f"{count(status.records, 'record')}. Search it with `council context QUERY`."
    )


async def forget(ask: Ask, sources: list[Source], as_json: bool) -> None:
    for source in sources:
        if not SourceChanged.model_validate(await ask("remove_context_source", source.model_dump())).changed:
            raise Failed(f"{source.kind}={source.path} is not a source. `council sync` lists those that are.")
        if not as_json:
            terminal.say(f"No longer following {source.kind}={source.path}. What was archived stays.")
    if as_json:
        terminal.say_json({"forgotten": [source.model_dump() for source in sources]})


def confirm_purge(conversation: str) -> None:
    if not sys.stdin.isatty():
        raise Failed("A purge cannot be undone. Add --yes to go ahead.")
    if not _agrees(f"Destroy {conversation!r} in the archive, for good?"):
        raise Failed("Nothing was purged.")


async def purge(ask: Ask, conversation: str, as_json: bool) -> None:
    purged = ConversationPurged.model_validate(
        await ask("purge_conversation", {"conversation": conversation})
    )
    if as_json:
        terminal.say_json(purged)
    else:
        terminal.say(f"Purged {purged.conversation_id} and {count(purged.records, 'record')}.")
    if not purged.scrubbed:
        terminal.warn("Its bytes leave the disk when a long read has ended.")
    if purged.copies:
        terminal.warn(f"These backups may still hold it: {', '.join(purged.copies)}")


def _offer_usual_places(known: list[Source], yes: bool) -> list[Source]:
    """A question is asked only the first time. After that, other places are just mentioned."""
    found = [
        Source(kind=agent, path=str(path.absolute()))
        for agent, path in usual_places(Path.home(), os.environ)
        if not any(source.kind == agent and path.is_relative_to(source.path) for source in known)
    ]
    if found:
        terminal.note("Agents keep logs in these places:")
    for source in found:
        terminal.note(f"  {source.kind}={source.path}")
    if yes or not found:
        return found
    if not known and sys.stdin.isatty():
        return found if _agrees("Archive them, and follow them from now on?") else []
    terminal.note("They were not read. Add them all with --yes, or some with --source KIND=PATH.")
    return []


def _agrees(question: str) -> bool:
    # asyncio's handler would hold Ctrl-C back until the question had been answered.
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return typer.confirm(question, err=True)
    finally:
        signal.signal(signal.SIGINT, former)
