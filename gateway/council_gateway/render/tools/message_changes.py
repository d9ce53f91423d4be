"""Replies to the tools that change messages which already exist."""

from council_gateway.render.document import Document, renders
from council_gateway.render.parts import Style, heading, queued_for, reaction_counts
from council_gateway.render.text import count, inline, name
from council_node.rooms.messages.operations.delete import AffectedMessage, MessagesDeleted, delete_messages
from council_node.rooms.messages.operations.edit import MessageEdited, update_message
from council_node.rooms.messages.operations.marks import (
    PinToggled,
    ReactionToggled,
    ReactToMessage,
    pin_message,
    react_to_message,
)
from council_node.rooms.messages.operations.move import (
    MessagesMoved,
    ThreadForked,
    fork_thread,
    move_messages,
)

_DONE = {"retract": "Retracted", "restore": "Restored", "purge": "Purged"}


@renders(update_message)
def _edited(edited: MessageEdited) -> Document:
    done = f"Edited the message in {name(edited.room_id)}. It is now #{edited.handle}."
    return Document([done], edited.model_dump(include={"message_id", "revises", "room_id"}))


@renders(pin_message)
def _pinned(pin: PinToggled) -> str:
    done = f"{'Pinned' if pin.pinned else 'Unpinned'} #{inline(pin.handle)} in {name(pin.room_id)}"
    return f"{done}, in place of #{inline(pin.replaced)}." if pin.replaced else f"{done}."


@renders(react_to_message)
def _reacted(reacted: ReactionToggled, args: ReactToMessage) -> str:
    if reacted.queued:
        what = f"{inline(args.emoji)} for" if reacted.added else f"the removal of {inline(args.emoji)} from"
        return queued_for(f"{what} #{inline(reacted.handle)}", reacted.owner_node)
    change = f"Added {inline(args.emoji)} to" if reacted.added else f"Removed {inline(args.emoji)} from"
    return f"{change} #{inline(reacted.handle)}. Reactions: {reaction_counts(reacted.reactions) or 'none'}"


@renders(delete_messages)
def _deleted(result: MessagesDeleted) -> Document:
    messages = count(result.count, "message")
    if result.dry_run:
        done = f"Dry run: would {result.action} {messages}. Nothing was changed."
    else:
        done = f"{_DONE[result.action]} {messages}."
        if result.action == "retract" and result.count:
            done += " To undo that, call again with restore=true."
    if result.out_of_reach:
        places = "; ".join(map(inline, result.out_of_reach))
        done += f" A purge does not reach: {places}. If it was a secret, replace the secret."
    listed = [message for message in result.messages if result.dry_run or not message.changed]
    return Document([done, *(_affected(message, result) for message in listed)])


def _affected(message: AffectedMessage, result: MessagesDeleted) -> str:
    if not message.changed:
        state = "not retracted" if result.action == "restore" else "already retracted"
        return f"- #{inline(message.handle)} is {state}."
    if message.excerpt:
        return f"- {heading(message.excerpt, Style(room=True))}: {inline(message.excerpt.text)}"
    return f"- #{inline(message.handle)} in {name(message.room_id)}: _[retracted]_"


@renders(move_messages)
def _moved(result: MessagesMoved) -> Document:
    target = name(result.target_room_id)
    done = f"Moved {count(result.moved, 'message')} to {target}."
    if skipped := result.already_there + len(result.failures):
        done += f" Skipped {skipped}" + (
            f" ({result.already_there} already there)." if result.already_there else "."
        )
    exposed = (
        f"**Now public:** {count(result.made_public, 'message')} left a private room for {target}, "
        "which every node of the cluster can read."
    )
    return Document([done, exposed if result.made_public else ""])


@renders(fork_thread)
def _forked(fork: ThreadForked) -> Document:
    done = (
        f"Moved {count(fork.messages_moved, 'message')} from {name(fork.source_room)} to the new "
        f"{fork.visibility} room {name(fork.new_room)}. Each lists the other as related."
    )
    return Document([done], fork.model_dump(include={"source_room", "new_room", "messages_moved"}))
