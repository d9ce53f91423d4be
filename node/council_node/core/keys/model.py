import hmac
import re
import secrets
import unicodedata
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from typing import Literal

from council_node.base.model import Model
from council_node.core.caller import SYSTEM, Grants

KeyRole = Literal["operator", "agent"]
PREFIX = "cmk_"
# How the name of the operator key that a node makes for itself begins.
NODES_OWN = "operator@"
_ON_SLACK = re.compile(r"\(slack:\w+\)$")


class Key(Model):
    """All that is kept of a key."""

    # The hash of its secret.
    id: str
    # The author that it posts as, and what the operator calls it.
    name: str
    label: str
    role: KeyRole = "agent"
    # Whether a person holds it. It is no role, since a node that did not know the role would refuse the key.
    person: bool = False
    read_only: bool = False
    # None: every public room.
    grants: Grants | None = None
    issued_by: str
    created_at: datetime
    expires_at: datetime | None = None
    revoked_at: datetime | None = None

    @property
    def names_a_person(self) -> bool:
        """An operator is a person too, but a node's own key is named after the node."""
        return self.person or (self.role == "operator" and not self.name.startswith(NODES_OWN))

    def is_live(self, now: datetime) -> bool:
        return self.revoked_at is None and (self.expires_at is None or now < self.expires_at)

    def holds_name(self, now: datetime, room_id: str | None) -> bool:
        """Whether nobody else may use its name. A key whose label differs from that reserves it only in its rooms."""
        in_reach = self.label == self.name or (self.grants is not None and room_id in self.grants.rooms)
        return in_reach and self.is_live(now)


def new_secret() -> str:
    return PREFIX + secrets.token_hex(24)


def derived_secret(seed: bytes, purpose: str) -> str:
    """So that a repeated request can be given the same key although none is stored."""
    return PREFIX + hmac.digest(seed, purpose.encode(), "sha256")[:24].hex()


def node_key_entry(node_id: str) -> str:
    """Where `meta` holds the seed of the key pair by which peers know a node."""
    return f"node_key:{node_id}"


def id_of(secret: str) -> str:
    # A secret has 192 random bits, so a fast hash gives nothing away.
    return sha256(secret.encode(errors="replace")).hexdigest()


@lru_cache(1024)
def name_key(name: str) -> str:
    """Equal for names that a reader could not tell apart by case, spacing or invisible characters."""
    if not name.isascii():
        name = "".join(c for c in unicodedata.normalize("NFKC", name) if unicodedata.category(c) != "Cf")
    return " ".join(name.casefold().split()).removeprefix("@")


def is_the_hubs(name: str) -> bool:
    """Names that only the hub itself posts under: its own, and those of people on Slack."""
    name = name_key(name)
    return name == SYSTEM.name or bool(_ON_SLACK.search(name))
