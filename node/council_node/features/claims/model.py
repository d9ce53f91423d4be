from datetime import datetime

from council_node.base.model import Model


class HeldClaim(Model):
    claim_id: str
    room_id: str
    holder: str
    task: str | None = None
    paths: list[str] = []
    note: str = ""
    expires_at: datetime
