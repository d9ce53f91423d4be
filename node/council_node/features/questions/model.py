from datetime import datetime
from typing import Literal, get_args

from council_node.base.model import Model
from council_node.core.caller import Access, Caller
from council_node.core.keys.model import name_key

State = Literal["open", "answered", "expired", "withdrawn"]
STATES: tuple[State, ...] = get_args(State)

# The first data format that has questions.
QUESTIONS_FORMAT = 35
# The types of the two messages.
QUESTION, ANSWER = "question", "answer"
MOST_OPTIONS = 10
# In one room.
MOST_OPEN = 500
LONGEST_SECONDS = 365 * 86_400


class Question(Model):
    # Those of its message.
    id: str
    handle: str
    room_id: str
    node: str
    state: State
    # Without its options. Both are empty once the message is retracted.
    question: str
    options: list[str] = []
    author: str
    session: str | None = None
    # None: any person.
    to: str | None = None
    answer: str | None = None
    answered_by: str | None = None
    # The number of the option that was chosen, from 1.
    choice: int | None = None
    # The id of the message that answers.
    answer_id: str | None = None
    created_at: datetime
    expires_at: datetime | None = None
    closed_at: datetime | None = None

    @property
    def who(self) -> str:
        return self.session or self.author

    def is_for(self, caller: Caller) -> bool:
        """Whether the caller is a person who may answer it. An operator may answer for anyone."""
        if caller.person is None:
            return False
        return self.to is None or name_key(self.to) == name_key(caller.person) or caller.may(Access.MANAGE)
