"""Making X.509 certificates. They are PEM, and valid for ever so that clocks need not agree."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from council_cluster.transport.key_pair import KeyPair, decode_public


@dataclass(frozen=True)
class Issuer:
    name: str
    key: KeyPair

    def root(self) -> bytes:
        """What a peer needs in order to trust this issuer."""
        return self.authority(self.name, self.key.public)

    def authority(self, name: str, public_key: bytes) -> bytes:
        """Whoever trusts this issuer then trusts the holder of that key to issue certificates."""
        return self._sign(
            self._draft(name, public_key).add_extension(x509.BasicConstraints(True, None), True)
        )

    def leaf(self, name: str, public_key: bytes, hosts: Sequence[str]) -> bytes:
        usages = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        return self._sign(
            self._draft(name, public_key)
            .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, hosts)), critical=False)
            .add_extension(x509.ExtendedKeyUsage(usages), critical=False)
        )

    def _draft(self, name: str, public_key: bytes) -> x509.CertificateBuilder:
        key = decode_public(public_key)
        return x509.CertificateBuilder(
            issuer_name=_name(self.name),
            subject_name=_name(name),
            public_key=key,
            serial_number=x509.random_serial_number(),
            not_valid_before=datetime(1970, 1, 1, tzinfo=UTC),
            not_valid_after=datetime(9999, 12, 31, tzinfo=UTC),
        ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)

    def _sign(self, draft: x509.CertificateBuilder) -> bytes:
        # Key identifiers tell apart issuers of the same name.
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.private.public_key())
        signed = draft.add_extension(issuer, critical=False).sign(self.key.private, hashes.SHA256())
        return signed.public_bytes(Encoding.PEM)


def root_for(name: str, public_key: bytes) -> bytes:
    """A root made from a public key alone. TLS does not check a root's own signature."""
    key = decode_public(public_key)
    draft = x509.CertificateBuilder(
        _name(name), _name(name), key, 1, datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
    ).add_extension(x509.BasicConstraints(True, None), critical=True)
    return draft.sign(KeyPair.generate().private, hashes.SHA256()).public_bytes(Encoding.PEM)


def is_issued_by(certificate: x509.Certificate, public_key: bytes) -> bool:
    with suppress(InvalidSignature):
        decode_public(public_key).verify(
            certificate.signature, certificate.tbs_certificate_bytes, ec.ECDSA(hashes.SHA256())
        )
        return True
    return False


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
