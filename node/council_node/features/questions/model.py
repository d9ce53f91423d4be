from datetime import datetime
from typing import Literal

from council_node.base.model import Model

State = Literal["open", "answered", "expired", "withdrawn"]

# The first data format that has questions.
QUESTIONS_FORMAT = 35
# The types of the two messages.
QUESTION, ANSWER = "question", "answer"
MOST_OPTIONS = 10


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
