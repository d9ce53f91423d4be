"""What an import has found and done so far."""

from collections import Counter
from enum import Enum

from council_node.admin.importing.model import ImportCount, ImportOddity, RenamedOnImport
from council_node.rooms.messages.model import clip

EXAMPLES_KEPT, EXAMPLE_LENGTH = 5, 80
TABLES = (
    "rooms",
    "messages",
    "message_links",
    "agent_cursors",
    "notebooks",
    "notebook_entries",
    "skills",
)


class Odd(Enum):
    INTEGER_ID = "Messages with an integer id: each has a UUID now."
    UNUSUAL_ID = "Message ids that are not UUIDs: kept."
    REPLACED_ID = "Message ids that are unusable, or another message's: replaced."
    MISSING_ROOM = "Rooms that have messages but do not exist: made, as private rooms."
    UNKNOWN_TYPE = "Message types that cannot be posted: kept."
    UNKNOWN_STATUS = "Rooms with an unknown status: active."
    UNKNOWN_VISIBILITY = "Rooms with an unknown visibility: private."
    UNUSABLE_PROJECT = "Projects without any of a-z or 0-9: left empty."
    UNREADABLE_TIME = "Messages without a readable time: dated like the one stored before."
    NOT_UTF8 = "Messages with bytes that are not UTF-8: those bytes are replaced."
    UNREADABLE_REACTIONS = "Messages whose reactions cannot be read: imported without."
    PREFIX_REFERENCE = "References that held the start of an id: completed."
    DEAD_REFERENCE = "References to no message, or to several: they lead nowhere here either."
    FORKED_REVISIONS = "Messages revised twice from one version: the newest is current, the rest history."
    LOST_REVISION = "Old revisions whose current one is gone: imported as retracted."
    SCATTERED_REVISIONS = "Old revisions in another room than their current one: brought together."
    CHANGED_TEXT = "Messages rewritten at the source since the last import: added as revisions."
    SEVERAL_PINS = "Rooms with several pins: the newest is the pin."
    INEXACT_CURSOR = "Cursors that name no message of their room: set to the last message before that id."
    DEAD_CURSOR = "Cursors in a room that is gone, or before its first message: left out."
    DEAD_LINK = "Links to a message that is gone, or within one message: left out."
    UNKNOWN_RELATION = "Links with an unknown relation: imported as `relates`."
    DEAD_ENTRY = "Notebook entries that point to something that is gone: kept."
    UNKNOWN_ENTRY = "Notebook entries of an unknown kind: imported as prose."
    MISSING_NOTEBOOK = "Notebooks that have entries but do not exist: made."
    UNREADABLE_ARCHIVE = "Archive files that cannot be read: left out."
    DELETED_HERE = "Additions to a room, message or notebook that was deleted here: left out."
    CHANGED_HERE = "Changed both at the source and here since the last import: this node's version stays."


class Tally:
    """One thread at a time adds to it, while the event loop reads."""

    def __init__(self) -> None:
        self.stage, self.done, self.total = "copy", 0, 0
        self.found: Counter[str] = Counter()
        self.added: Counter[str] = Counter()
        self.known: Counter[str] = Counter()
        self.renamed: list[RenamedOnImport] = []
        self._odd: Counter[Odd] = Counter()
        self._examples: dict[Odd, list[str]] = {kind: [] for kind in Odd}

    def begin(self, stage: str, total: int = 0) -> None:
        self.stage, self.done, self.total = stage, 0, total

    def note(self, kind: Odd, example: str) -> None:
        self._odd[kind] += 1
        examples, example = self._examples[kind], clip(example, EXAMPLE_LENGTH)
        if len(examples) < EXAMPLES_KEPT and example not in examples:
            examples.append(example)

    def counts(self) -> dict[str, ImportCount]:
        return {
            table: ImportCount(found=self.found[table], added=self.added[table], known=self.known[table])
            for table in (*TABLES, "archives")
        }

    def oddities(self) -> list[ImportOddity]:
        return [
            ImportOddity(
                kind=kind.name.lower(), description=kind.value, count=count, examples=self._examples[kind]
            )
            for kind in Odd
            if (count := self._odd[kind])
        ]
