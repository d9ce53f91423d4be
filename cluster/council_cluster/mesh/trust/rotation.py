"""Making and checking the signed list by which a cookie is changed."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from council_cluster.transport.key_pair import KeyPair, is_signed, seal
from council_proto import trust_pb2 as pb

# What a signature is for, so that one cannot be passed off as another.
ROTATION, ENDORSEMENT, RECEIPT, WITNESS = b"rotation", b"endorsement", b"receipt", b"witness"


class Remaining(NamedTuple):
    node_id: str
    name: str
    public_key: bytes


@dataclass(frozen=True)
class Signer:
    node_id: str
    key: KeyPair

    def sign(self, purpose: bytes, body: bytes) -> pb.Signed:
        signature = self.key.sign(purpose + self.node_id.encode(), body)
        return pb.Signed(body=body, node_id=self.node_id, public_key=self.key.public, signature=signature)

    def rotate(
        self, cookies: Sequence[str], remaining: Iterable[Remaining], evicted: Mapping[str, str]
    ) -> pb.Signed:
        secret = json.dumps(cookies).encode()
        listed = [pb.Listed(**it._asdict(), sealed=seal(it.public_key, secret)) for it in remaining]
        return self.sign(ROTATION, pb.Rotation(remaining=listed, evicted=evicted).SerializeToString())

    def hand_over(self, rotation: pb.Signed, *, overlap: bool = False) -> pb.Handover:
        endorsement = self.sign(ENDORSEMENT, digest_of(rotation))
        return pb.Handover(rotation=rotation, endorsement=endorsement, overlap=overlap)

    def cookies_in(self, rotation: pb.Signed) -> list[str]:
        """The new cookie first. There are none unless this node's key is listed."""
        for listed in pb.Rotation.FromString(rotation.body).remaining:
            if listed.node_id == self.node_id and (secret := self.key.unseal(listed.sealed)):
                return list(json.loads(secret))
        return []


def is_by(signed: pb.Signed, purpose: bytes, public_key: bytes) -> bool:
    return is_signed(public_key, purpose + signed.node_id.encode(), signed.body, signed.signature)


def is_authentic(handover: pb.Handover, pins: Mapping[str, bytes]) -> bool:
    """It takes a pinned key: its maker's or, if we have never met that node, that of the one who endorses it."""
    rotation, endorsement = handover.rotation, handover.endorsement
    if pin := pins.get(rotation.node_id):
        return is_by(rotation, ROTATION, pin)
    return (
        is_by(rotation, ROTATION, rotation.public_key)
        and endorsement.body == digest_of(rotation)
        and is_by(endorsement, ENDORSEMENT, pins.get(endorsement.node_id, b""))
    )


def digest_of(rotation: pb.Signed) -> bytes:
    return sha256(rotation.body).digest()
