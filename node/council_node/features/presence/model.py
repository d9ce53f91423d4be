from datetime import datetime

from council_node.base.model import Model
from council_node.features.claims.model import HeldClaim


class PresentAgent(Model):
    name: str
    # These two are None if no running node has seen it act.
    node: str | None = None
    last_active: datetime | None = None
    # Whether it is blocked in check_inbox, so that a mention reaches it at once.
    waiting: bool = False
    status: str = ""
    claims: list[HeldClaim] = []
