from typing import Literal

from council_node.base.model import Model

LeftOutReason = Literal["evicted", "earlier_release", "key_unknown", "key_disputed"]


class RemainingNode(Model):
    """`key` is the fingerprint of its public key. One that is `away` catches up when it is back."""

    node: str
    id: str
    key: str
    away: bool


class LeftOutNode(Model):
    node: str
    id: str
    reason: LeftOutReason

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self.reason]


class CookieRotated(Model):
    """`plan` stands for the list of those that remain."""

    dry_run: bool
    plan: str
    remaining: list[RemainingNode]
    left_out: list[LeftOutNode]
    # The names of the keys that the evicted nodes issued.
    revoked_keys: list[str] = []
    notes: list[str] = []


_EXPLANATIONS: dict[LeftOutReason, str] = {
    "evicted": "it is evicted",
    "earlier_release": "it runs an earlier release, which cannot follow a change of cookie. Upgrade it first",
    "key_unknown": "no live node knows its key. Start it first, or invite it again afterwards",
    "key_disputed": "two keys have been seen for it, so one may be forged. Invite it again afterwards",
}
