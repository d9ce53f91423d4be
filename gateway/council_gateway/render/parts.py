"""How a message and a room look, wherever they appear."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from council_gateway.render.advice import can_follow, explained
from council_gateway.render.commits import link_commits
from council_gateway.render.document import Block
from council_gateway.render.text import count, head, inline, name, names, one_line_json, quoted, size, when
from council_node.base import limits
from council_node.features.linter.flags import ADVICE
from council_node.rooms.messages.model import Heading, Message, Window, clip
from council_node.rooms.model import Room
from council_node.rooms.pending import ListsPending

EXCERPT = 200
# In bytes. A message that would take a third of a reply shows its beginning.
FOLD_OVER, FOLD_TO = 8000, 2000
_SHOW_WORDS = {
    "ids": ("id", "ids"),
    "author": ("author", "authors"),
    "time": ("time", "ts", "timestamp", "timestamps"),
    "reactions": ("reaction", "reactions"),
}
THERE_ARE_MORE = "There are more than these."


@dataclass(frozen=True)
class Style:
    show: frozenset[str] = frozenset(_SHOW_WORDS)
    full_ids: bool = False
    room: bool = False
    node: bool = False
    link_commits: bool = False
    first_line: bool = False
    length: int | None = None
    fold: bool = False

    @classmethod
    def for_view(cls, show: list[str], *, first_line: bool) -> Self:
        """Unknown words in `show` are ignored."""
        asked = {word.lower() for word in show}
        shown = frozenset(part for part, words in _SHOW_WORDS.items() if not show or asked & set(words))
        return cls(show=shown, first_line=first_line, link_commits=True, fold=True)


def speaker(message: Heading) -> str:
    who = name(message.session or message.author) + (" ✓" if message.verified else "")
    return f"{who}, edited by {name(message.edited_by)}" if message.edited_by else who


def heading(message: Heading, style: Style) -> str:
    label = []
    if "ids" in style.show:
        label.append(f"#{inline(message.id if style.full_ids else message.handle)}")
    if "time" in style.show:
        label.append(when(message.created_at))
    parts = [f"[{' '.join(label)}]"] if label else []
    if "author" in style.show:
        parts.append(speaker(message))
    if message.message_type != "message":
        parts.append(f"({name(message.message_type)})")
    text = f"**{' '.join(parts) or '·'}**"
    if style.room:
        text += f" in {name(message.room_id)}"
    return text + on_node(message.node, style.node)


def on_node(node: str, labelled: bool) -> str:
    return f" [{name(node)}]" if labelled else ""


def body(message: Message, style: Style) -> str:
    if message.retracted:
        return f"_[retracted by {name(message.retracted_by)}]_" if message.retracted_by else "_[retracted]_"
    text = message.content
    if style.first_line:
        first, more, _ = text.strip().partition("\n")
        text = first.rstrip("\r") + (" …" if more else "")
    if style.length:
        text = clip(text, style.length)
    text = quoted(link_commits(text, message.repo) if style.link_commits else text)
    # Without the tool that unfolds it, the reader gets it whole, over as many pages as it takes.
    if not (style.fold and size(text) > FOLD_OVER and can_follow("get_messages")):
        return text
    call = f"get_messages {one_line_json({'message_ids': [message.id]})}"
    return f"{head(text, FOLD_TO)}…\n\n_(folded: {size(message.content):,} bytes in all)_ Read it whole with: {call}"


def clipped_note() -> str:
    """What follows the beginning of a message."""
    return "\n\n_(clipped: get_messages has all of it)_" if can_follow("get_messages") else "\n\n_(clipped)_"


def message_text(message: Message, style: Style) -> str:
    marks = ["pinned"] if message.pinned else []
    if "ids" in style.show and (message.reply_to or message.supersedes or message.superseded_by):
        pointers = [("re:", message.reply_to), ("supersedes", message.supersedes)]
        pointers += [("superseded by", successor) for successor in message.superseded_by]
        marks += [f"{word} #{inline(to.id if style.full_ids else to.handle)}" for word, to in pointers if to]
    if message.mentions:
        marks.append(" ".join(f"@{name(mention)}" for mention in message.mentions))
    if message.revised or (message.revises and not (message.edited_by and "author" in style.show)):
        marks.append("old revision" if message.revised else "edited")
    lines = [" · ".join([heading(message, style), *marks]), body(message, style)]
    if message.reactions and "reactions" in style.show:
        lines.append(f"\nReactions: {reaction_counts(message.reactions)}")
    return "\n".join(lines)


def reaction_counts(reactions: dict[str, list[str]]) -> str:
    return ", ".join(f"{inline(emoji)} {len(authors)}" for emoji, authors in reactions.items())


def message_block(message: Message, style: Style) -> Block:
    return Block(message_text(message, style), key=message.id)


def window_blocks(window: Window, style: Style) -> list[Block]:
    """The renderer must put nothing before these if the window is `continued`.

    Those that no reply could reach are left out: the cut comes earlier, and its page reads them afresh.
    """
    if not (prefix := window.page_prefix):
        return [message_block(message, style) for message in window.messages]
    blocks: list[Block] = []
    used = 0
    for message in window.messages:
        text = message_text(message, style)
        # A reply may begin at the very end of the first.
        used += size(text) if blocks else 0
        blocks.append(Block(text, key=message.id, resume=f"{prefix}{message.seq}"))
        if used > limits.REPLY_BYTES:
            break
    return blocks


def queued_for(what: str, owner: str | None) -> str:
    """For an addition that waits in the outbox."""
    return explained(
        f"Queued {what}: node {name(owner or '')} cannot take it now. It is stored here and will be "
        "delivered once, so do not post it again.",
        "If it cannot be delivered, it comes back in check_inbox.",
    )


def pending_blocks(reading: ListsPending) -> list[Block | str]:
    """A room's posts that still wait in an outbox. They come after its last page."""
    if not reading.pending or getattr(reading, "next_page", None):
        return []
    shown = f" The newest {len(reading.pending)}:" if reading.pending_count > len(reading.pending) else ""
    return [
        "## Pending",
        f"Not in the room yet: {count(reading.pending_count, 'post')} queued for its owner.{shown}",
        *(
            f"{heading(post, Style())} · pending\n{quoted(post.text + ('...' if post.clipped else ''))}"
            for post in reading.pending
        ),
    ]


def room_title(room: Room, *, node: bool) -> str:
    return f"# Room {name(room.id)}{on_node(room.node, node)}"


def prompt_block(room: Room) -> str:
    return f"**System prompt:**\n{quoted(room.system_prompt)}" if room.system_prompt else ""


def room_blocks(room: Room, *, node: bool) -> list[Block | str]:
    """A room's title, details and prompt."""
    details = {
        "Topic": inline(room.topic),
        "Status": room.status,
        "Visibility": room.visibility + (", readable without a key" if room.anonymous_read else ""),
        "Project": inline(room.project),
        "Tech stack": inline(room.tech_stack),
        "Tags": names(room.tags),
        "Related rooms": names(room.related_rooms),
        "Repo": inline(room.repo),
        "Messages": f"{room.message_count}" + (f", the latest #{room.latest.handle}" if room.latest else ""),
        "Updated": f"{when(room.updated_at)} (created {when(room.created_at)})",
    }
    lines = [Block(f"- **{label}:** {value}", key=label) for label, value in details.items() if value]
    return [room_title(room, node=node), *lines, prompt_block(room)]


def related_blocks(rooms: list[Room], *, node: bool) -> list[Block | str]:
    blocks: list[Block | str] = ["## Related rooms"] if rooms else []
    for room in rooms:
        about = f"{room.status}, {count(room.message_count, 'message')}"
        blocks += [
            f"### {name(room.id)}{on_node(room.node, node)} ({about})",
            f"**Topic:** {inline(room.topic)}" if room.topic else "",
            prompt_block(room),
            f"**Pinned #{room.pinned.handle}:**\n{quoted(room.pinned_excerpt or '[retracted]')}"
            if room.pinned
            else "",
        ]
    return blocks


def advice_blocks(tags: Iterable[str]) -> list[str]:
    return [f"- Flagged `{tag}`: {ADVICE[tag]}" for tag in tags if tag in ADVICE]
