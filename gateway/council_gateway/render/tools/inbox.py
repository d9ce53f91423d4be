from council_gateway.render.document import Absence, Document, renders
from council_gateway.render.parts import Style, clipped_note, heading
from council_gateway.render.text import count, inline, name, quoted
from council_node.features.inbox.model import Inbox, InboxItem
from council_node.features.inbox.operations.check import check_inbox
from council_node.features.questions.model import ANSWER
from council_node.rooms.messages.table import HANDLE_LENGTH

REASONS = {"mention": " · mentions you", "reply": " · replies to you", "room": ""}


@renders(check_inbox)
def _inbox(inbox: Inbox) -> Document:
    footer = {"count": inbox.count, "cursor": inbox.cursor}
    if not inbox.items:
        return Document([Absence("Nothing is waiting.")], footer)
    lead = f"{count(inbox.count, 'message')} for you, oldest first:"
    closing = "Pass the cursor as ack in your next check_inbox, or these come again."
    if inbox.more:
        closing += " More are waiting behind them."
    return Document([lead, *map(_item, inbox.items), closing], footer)


def _item(item: InboxItem) -> str:
    if returned := item.returned:
        part = f" (part {returned.part} of {returned.parts})" if returned.parts > 1 else ""
        why = f"your queued post could not be delivered{part}. {inline(returned.problem)}"
        return f"{heading(item, Style(room=True))} · {why}\n{quoted(item.text)}"
    reason = f" · passed on to you from {name(item.meant_for)}" if item.meant_for else REASONS[item.reason]
    if item.message_type == ANSWER and item.reply_to:
        answers = f" · a person's answer to question #{inline(item.reply_to[:HANDLE_LENGTH])}"
        reason = answers + (reason if item.meant_for else "")
    if item.pending:
        reason += " · pending"
    text = f"{heading(item, Style(room=True, node=True))}{reason}\n{quoted(item.text)}"
    return text + (clipped_note() if item.clipped else "")
