"""What a node shows to its peers and asks of them, derived from its cookies and its own key."""

import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self

from council_cluster.transport.certificates import Issuer, root_for
from council_cluster.transport.key_pair import SEED_BYTES, KeyPair, fingerprint

# Every certificate is for this name, so a node can be dialled at any address.
SERVER_NAME = "node.council.internal"
# Asked for this name, a node shows a certificate that its own key has issued, which no cookie can forge.
OWN_KEY_NAME = "key.council.internal"

_FIRST_AUTHORITY = "Council Mesh"  # The only name that the first release knows.
_SALT = b"council-mesh/cookie/v1"


class Cookie:
    """The keys that a cookie stands for."""

    def __init__(self, text: str) -> None:
        """Slow on purpose, to make guessing cookies costly: run it in a thread."""
        password = text.encode(errors="surrogateescape")
        secret = hashlib.scrypt(password, salt=_SALT, n=2**15, r=8, p=1, maxmem=2**26, dklen=80)
        self.text = text
        self.call_key = secret[SEED_BYTES:]
        self.issuer = _issuer(KeyPair(secret[:SEED_BYTES]))
        self.first_issuer = Issuer(_FIRST_AUTHORITY, self.issuer.key)
        self.roots = self.first_issuer.root() + self.issuer.root()

    def sign(self, sender: str, receiver: str, method: str) -> str:
        return _signature(self.call_key, f"{sender}\0{receiver}\0{method}")

    def proof(self, node_id: str, public_key: bytes) -> str:
        """A host name for a certificate, which shows that the holder of that key knows this cookie."""
        return f"{self.sign(node_id, public_key.hex(), 'proof')[:48]}.cookie.council.internal"


@dataclass(frozen=True)
class Credentials:
    """Certificates and keys are PEM."""

    node_id: str
    key: KeyPair
    # The roots that a node must have a certificate from, for us to call it.
    authority: bytes
    certificate: bytes
    # The present cookie first. There is a second only while the cookie is being changed.
    accepted: tuple[Cookie, ...] = ()
    # Earlier cookies, the latest first. Their holders can connect, but only to catch up.
    retired: tuple[Cookie, ...] = ()
    server_name: str = SERVER_NAME

    @classmethod
    def derive(cls, cookie: str, node_id: str) -> Self:
        """With a key that is used once. It is slow: run it in a thread."""
        return cls.of(node_id, KeyPair.generate(), [Cookie(cookie)])

    @classmethod
    def of(
        cls, node_id: str, key: KeyPair, accepted: Sequence[Cookie], retired: Sequence[Cookie] = ()
    ) -> Self:
        """Each cookie certifies the next, so a node that has any one of them accepts our certificate."""
        present, *earlier = cookies = [*accepted, *retired]
        issuer = present.issuer if earlier else present.first_issuer
        hosts = [SERVER_NAME, *(cookie.proof(node_id, key.public) for cookie in accepted)]
        chain = [
            old.issuer.authority(new.issuer.name, new.issuer.key.public) for new, old in pairwise(cookies)
        ]
        certificate = b"".join([issuer.leaf(node_id, key.public, hosts), *chain])
        roots = b"".join(cookie.roots for cookie in accepted)
        return cls(node_id, key, roots, certificate, tuple(accepted), tuple(retired))

    @classmethod
    def invited(cls, node_id: str, key: KeyPair, invitation: KeyPair, host_key: bytes) -> Self:
        """For calling the node whose public key is `host_key`, and no other, on the strength of an invitation."""
        certificate = _issuer(invitation).leaf(node_id, key.public, [SERVER_NAME])
        return cls(node_id, key, root_of(host_key), certificate, server_name=OWN_KEY_NAME)

    @property
    def private_key(self) -> bytes:
        return self.key.pem()

    def own_key_certificate(self) -> bytes:
        return _issuer(self.key).leaf(self.node_id, self.key.public, [OWN_KEY_NAME])

    def sign(self, sender: str, receiver: str, method: str) -> str:
        """With each accepted cookie, since the receiver may have only one of them."""
        return ",".join(cookie.sign(sender, receiver, method) for cookie in self.accepted)


def root_of(public_key: bytes) -> bytes:
    """What it takes to trust the certificates that a node's key, or an invitation's, has issued."""
    return root_for(_issuer_name(public_key), public_key)


def _issuer(key: KeyPair) -> Issuer:
    return Issuer(_issuer_name(key.public), key)


def _issuer_name(public_key: bytes) -> str:
    return f"{_FIRST_AUTHORITY} {fingerprint(public_key)}"


@lru_cache(1024)
def _signature(key: bytes, text: str) -> str:
    return hmac.new(key, text.encode(), "sha256").hexdigest()
