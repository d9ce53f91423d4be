"""A turn's id says where its debate is, so any node can pass the turn on."""

import re
from typing import NamedTuple, Self

from council_node.base import limits
from council_node.base.errors import InvalidArgument
from council_node.features.debates.table import Debate, TurnRow

_FORM = re.compile(r"([0-9]{1,4})-([0-9]{1,4})-([0-9a-f]{8})@([^\x00-\x1f\x7f-\x9f\u2028\u2029]+)")


class TurnId(NamedTuple):
    stage: int
    position: int
    # Tells the room from a later one of the same name.
    room_mark: str
    room_id: str

    @classmethod
    def of(cls, debate: Debate, turn: TurnRow) -> Self:
        return cls(turn.stage, turn.position, debate.room.uid[:8], debate.room.id)

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _FORM.fullmatch(text)) or len(match[4].encode()) > limits.NAME_BYTES:
            raise InvalidArgument("That is not a turn_id. Pass the one from next_turn, unchanged.")
        return cls(int(match[1]), int(match[2]), match[3], match[4])

    def __str__(self) -> str:
        return f"{self.stage}-{self.position}-{self.room_mark}@{self.room_id}"
