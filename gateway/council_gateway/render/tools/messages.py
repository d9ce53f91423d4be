from dataclasses import replace

from council_gateway.render.advice import advice, explained
from council_gateway.render.document import Absence, Block, Document, Reminder, renders
from council_gateway.render.parts import (
    EXCERPT,
    Style,
    advice_blocks,
    message_block,
    pending_blocks,
    prompt_block,
    queued_for,
    related_blocks,
    room_blocks,
    room_title,
    window_blocks,
)
from council_gateway.render.text import count, inline, name
from council_node.rooms.messages.cursors import LOOKED_AT
from council_node.rooms.messages.operations.fetch import GetMessages, Messages, get_messages
from council_node.rooms.messages.operations.post import MentionedAgent, Posted, PostToRoom, post_to_room
from council_node.rooms.messages.operations.scroll import RoomScroll, ScrollRoom, scroll_room
from council_node.rooms.messages.operations.transcript import (
    ReadTranscript,
    Transcript,
    Transcripts,
    read_transcript,
)

_NOTHING = {
    "full": "No messages.",
    "delta": "No new messages.",
    "summary": "No messages.",
    "changelog": "No decisions or actions.",
    "work_items": "No decisions or actions.",
}


@renders(post_to_room)
def _posted(posted: Posted, args: PostToRoom) -> Document:
    if posted.queued:
        return _queued(posted)
    done = f"Posted #{posted.handle} to {name(posted.room_id)}{' and pinned it' if posted.pinned else ''}."
    unread = Reminder((posted.room_id, args.author), _unread(posted), posted.message_id)
    footer = {"message_id": posted.message_id, "room_id": posted.room_id}
    return Document([done, *_hearing(posted), unread, *advice_blocks(posted.flags)], footer)


def _queued(posted: Posted) -> Document:
    done = queued_for(f"#{posted.handle} for {name(posted.room_id)}", posted.owner_node)
    footer = {"message_id": posted.message_id, "room_id": posted.room_id, "queued": True}
    silenced = "- This post wakes nobody until it is delivered: the room is paused, or needs a person's post."
    return Document([done, silenced if posted.silenced else ""], footer)


def _hearing(posted: Posted) -> list[str]:
    lines = [f"- @{name(agent.name)} {_standing(agent)}" for agent in posted.mentioned]
    if posted.paused:
        paused = "- The room is paused, so this post woke nobody."
        lines.append(explained(paused, 'Resume it with signal_status(status="active").'))
    elif posted.silenced:
        lines.append("- This post woke nobody: the loop guard holds it back until a person posts.")
    return lines


def _unread(posted: Posted) -> str:
    if not posted.unread:
        return ""
    many = count(posted.unread, "message") + (" or more" if posted.unread >= LOOKED_AT else "")
    after = f'(after_id="{inline(posted.unread_after)}")' if posted.unread_after else ""
    return explained(
        f"- The room has {many} that you have not marked read.",
        f"Catch up with read_transcript{after}, then mark_read.",
    )


def _standing(agent: MentionedAgent) -> str:
    if agent.state == "unknown":
        said = (
            f"is no live session, so the post goes to {name(agent.passed_to)}."
            if agent.passed_to
            else "is unknown."
        )
        return said + (f" Did you mean {name(agent.nearest)}?" if agent.nearest else "")
    return "is waiting." if agent.state == "waiting" else "is away."


@renders(get_messages)
def _messages(found: Messages, args: GetMessages) -> Document:
    style = Style(full_ids=True, room=bool(args.message_ids), node=args.cluster_wide)
    blocks = [*window_blocks(found, style), *pending_blocks(found)]
    return Document(blocks or [Absence("No new messages." if args.after_id else "No messages.")])


@renders(read_transcript)
def _transcripts(result: Transcripts, args: ReadTranscript) -> Document:
    blocks = [
        block
        for transcript in result.transcripts
        for block in (*transcript_blocks(transcript, args), *pending_blocks(transcript))
    ]
    blocks += related_blocks(result.related, node=args.cluster_wide)
    if args.view == "full" and len(result.transcripts) == 1 and not result.next_page:
        blocks.append(advice("To take part, use post_to_room."))
    return Document(blocks)


def transcript_blocks(transcript: Transcript, args: ReadTranscript) -> list[Block | str]:
    style = (
        Style.for_view(args.show, first_line=bool(args.truncate)) if args.view == "full" else Style(fold=True)
    )
    messages = _message_blocks(transcript, args, style)
    if transcript.continued:
        return [*messages] or [Absence("No more messages.")]
    room, pinned = transcript.room, transcript.pinned
    blocks: list[Block | str] = [room_title(room, node=args.cluster_wide)]
    if args.view == "full":
        blocks = room_blocks(room, node=args.cluster_wide)
    elif args.view == "summary":
        blocks += [f"**Topic:** {inline(room.topic)}" if room.topic else "", prompt_block(room)]
    elif args.view == "delta":
        blocks.append(prompt_block(room))
        pinned = None if pinned and any(it.id == pinned.id for it in transcript.messages) else pinned
    if pinned:
        blocks += ["## Pinned", replace(message_block(pinned, style), key=f"pin {pinned.id}")]
    if messages:
        return [*blocks, "## Newest of each type" if args.view == "summary" else "## Messages", *messages]
    return blocks if pinned and args.view == "full" else [*blocks, Absence(_NOTHING[args.view])]


def _message_blocks(transcript: Transcript, args: ReadTranscript, style: Style) -> list[Block]:
    blocks = window_blocks(transcript, replace(style, length=EXCERPT) if args.view == "summary" else style)
    if args.view == "work_items":
        return [replace(block, text=f"### {block.text}") for block in blocks]
    if args.view == "delta":
        # If the reply is cut, the footer must name the last message shown, or a cursor would skip the rest.
        return [
            replace(block, facts={"latest_message_id": block.key}, counts={"new_count": 1})
            for block in blocks
        ]
    return blocks


@renders(scroll_room)
def _scrolled(scroll: RoomScroll, args: ScrollRoom) -> Document:
    blocks: list[Block | str] = []
    for entry in scroll.entries:
        # If the reply is cut, `after` must be the last place shown.
        more = scroll.later or entry is not scroll.entries[-1]
        block = message_block(entry.message, Style(fold=True))
        blocks.append(replace(block, facts={"after": entry.place if more else None}))
    footer = {"before": scroll.entries[0].place} if scroll.entries and scroll.earlier else {}
    start = "From the first message:" if args.after == 0 and blocks else ""
    return Document(
        [room_title(scroll.room, node=False), start, *(blocks or [Absence("No messages.")])], footer
    )
