"""Everything that a node derives from the cookie, which itself never travels."""

import hashlib
import hmac
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# Every certificate is for this name, so a node can be dialled at any address.
SERVER_NAME = "node.council.internal"

_AUTHORITY = "Council Mesh"
_SALT = b"council-mesh/cookie/v1"
_P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


@dataclass(frozen=True)
class Credentials:
    """Certificates and keys are PEM."""

    node_id: str
    authority: bytes
    certificate: bytes
    private_key: bytes = field(repr=False)
    call_key: bytes = field(repr=False)

    @classmethod
    def derive(cls, cookie: str, node_id: str) -> Self:
        """Slow on purpose, to make guessing cookies costly: run it in a thread."""
        password = cookie.encode(errors="surrogateescape")
        secret = hashlib.scrypt(password, salt=_SALT, n=2**15, r=8, p=1, maxmem=2**26, dklen=80)
        scalar = int.from_bytes(secret[:48]) % (_P256_ORDER - 1) + 1
        authority_key = ec.derive_private_key(scalar, ec.SECP256R1())
        node_key = ec.generate_private_key(ec.SECP256R1())

        authority = _certificate(_AUTHORITY, authority_key).add_extension(
            x509.BasicConstraints(ca=True, path_length=0), critical=True
        )
        usages = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        leaf = (
            _certificate(node_id, node_key)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
            .add_extension(x509.ExtendedKeyUsage(usages), critical=False)
        )
        return cls(
            node_id=node_id,
            authority=authority.sign(authority_key, hashes.SHA256()).public_bytes(Encoding.PEM),
            certificate=leaf.sign(authority_key, hashes.SHA256()).public_bytes(Encoding.PEM),
            private_key=node_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
            call_key=secret[48:],
        )

    def sign(self, sender: str, receiver: str, method: str) -> str:
        return _signature(self.call_key, f"{sender}\0{receiver}\0{method}")


@lru_cache(1024)
def _signature(key: bytes, text: str) -> str:
    return hmac.new(key, text.encode(), "sha256").hexdigest()


def _certificate(subject: str, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    """Valid for ever, so that clocks need not agree."""
    return x509.CertificateBuilder(
        issuer_name=_name(_AUTHORITY),
        subject_name=_name(subject),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=datetime(1970, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(9999, 12, 31, tzinfo=UTC),
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
