from hashlib import blake2b
from typing import Literal, NamedTuple

# Peers hold a withdrawn record as a tombstone, and have never heard of a local one.
Reach = Literal["shared", "withdrawn", "local"]

BUCKETS = 256


class RecordId(NamedTuple):
    kind: str
    key: str

    @property
    def bucket(self) -> int:
        return _hash(*self) % BUCKETS

    @property
    def subject(self) -> str:
        """As an event names it."""
        return f"{self.kind}/{self.key}"

    @classmethod
    def from_subject(cls, subject: str) -> "RecordId":
        return cls(*subject.split("/", 1))


class Version(NamedTuple):
    """The greater wins, so a final version beats every other whatever its counter."""

    final: bool
    counter: int
    node: str


class Record(NamedTuple):
    id: RecordId
    version: Version
    # JSON, or None for a tombstone.
    body: str | None
    reach: Reach = "shared"

    @property
    def fingerprint(self) -> int:
        """A bucket's fingerprint is the XOR of those of its records."""
        final, counter, node = self.version
        return 0 if self.reach == "local" else _hash(*self.id, f"{final:d}", f"{counter}", node)


def _hash(*parts: str) -> int:
    """63 bits, which an SQLite integer holds."""
    return int.from_bytes(blake2b("\0".join(parts).encode(), digest_size=8).digest()) >> 1
