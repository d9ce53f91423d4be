from datetime import datetime

from council_node.base.model import Model


class HeldClaim(Model):
    claim_id: str
    room_id: str
    holder: str
    # The holder's session, by name and by an id that outlasts a change of name.
    session: str | None = None
    session_id: str | None = None
    task: str | None = None
    paths: list[str] = []
    note: str = ""
    expires_at: datetime

    @property
    def who(self) -> str:
        return self.session or self.holder
