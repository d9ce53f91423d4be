from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator

from council_node.base.model import Model
from council_node.base.repositories import repository_name
from council_node.core.arguments import Text

DEFAULT_SECONDS = 1800
HANDLE_LENGTH = 8
# The first data format whose nodes know of repositories.
REPOSITORIES_FORMAT = 31

Repo = Annotated[Text, AfterValidator(repository_name)]
# "undone": it was never confirmed, so nobody was told that they held it.
Ending = Literal["released", "forced", "expired", "session_ended", "key_revoked", "undone"]


class HeldClaim(Model):
    claim_id: str
    # The short form of its id. None from a node of the first release, which takes only the whole id.
    handle: str | None = None
    room_id: str
    holder: str
    # The holder's session, by name and by an id that outlasts a change of name.
    session: str | None = None
    session_id: str | None = None
    task: str | None = None
    # If `task` is the id of a task on the room's board. It is looked up for a reply, and never stored.
    title: str | None = None
    paths: list[str] = []
    repo: str | None = None
    note: str = ""
    expires_at: datetime
    # Whether its session's work renews it.
    auto_renew: bool = False

    @property
    def who(self) -> str:
        return self.session or self.holder

    @property
    def short_id(self) -> str:
        return self.handle or self.claim_id
