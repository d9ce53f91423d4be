"""Who is calling, as its certificate shows. Connections outlive a change of cookie, so each call asks."""

from collections.abc import Collection
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from council_cluster.transport.certificates import is_issued_by
from council_cluster.transport.credentials import Cookie, Credentials, root_of
from council_cluster.transport.key_pair import encode_public
from council_cluster.transport.methods import Standing


@dataclass(frozen=True)
class Peer:
    node_id: str
    public_key: bytes
    standing: Standing
    # The newest of our cookies that it holds, or the public key of its invitation.
    cookie: Cookie | None = None
    invitation: bytes | None = None
    # A node of the first release makes a new key at each start.
    keeps_key: bool = False


# In a handler, the peer whose call it is.
calling_peer: ContextVar[Peer] = ContextVar("calling_peer")


class Callers:
    """Whom a server lets in. It never changes: a server is given a new one."""

    def __init__(
        self, credentials: Credentials, listed: Collection[bytes] | None, invitations: Collection[bytes]
    ) -> None:
        """Given `listed`, only those public keys are members by any cookie but the present one."""
        self._credentials = credentials
        self._listed = listed
        self._invitations = invitations
        self._cookies = credentials.accepted + credentials.retired
        self.identify = lru_cache(1024)(self._identify)

    def roots(self) -> bytes:
        return b"".join([*(cookie.roots for cookie in self._cookies), *map(root_of, self._invitations)])

    def is_listed(self, peer: Peer) -> bool:
        return self._listed is not None and peer.public_key in self._listed

    def _identify(self, pem: bytes) -> Peer | None:
        certificate = x509.load_pem_x509_certificate(pem)
        names = certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
        key = certificate.public_key()
        if not names or not isinstance(key, ec.EllipticCurvePublicKey):
            return None
        node_id, public_key = str(names[0].value), encode_public(key)
        hosts = [
            host
            for extension in certificate.extensions
            if isinstance(extension.value, x509.SubjectAlternativeName)
            for host in extension.value.get_values_for_type(x509.DNSName)
        ]
        for cookie in self._cookies:
            has_proof = cookie.proof(node_id, public_key) in hosts
            if has_proof or is_issued_by(certificate, cookie.issuer.key.public):
                return Peer(node_id, public_key, self._standing(cookie, public_key), cookie, None, has_proof)
        for invitation in self._invitations:
            if is_issued_by(certificate, invitation):
                return Peer(node_id, public_key, Standing.INVITED, invitation=invitation)
        return None

    def _standing(self, cookie: Cookie, public_key: bytes) -> Standing:
        present, *previous = self._credentials.accepted
        is_spared = cookie in previous and (self._listed is None or public_key in self._listed)
        return Standing.MEMBER if cookie is present or is_spared else Standing.FORMER
