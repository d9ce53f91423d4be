"""A node's own key pair. The cookie shows that a node belongs to the mesh, and this shows which node it is."""

import hashlib
import secrets
from contextlib import suppress
from typing import Self

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hashes, hpke
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

SEED_BYTES = 48

_P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
_ECDSA = ec.ECDSA(hashes.SHA256())
_HPKE = hpke.Suite(hpke.KEM.P256, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


class KeyPair:
    """The same seed gives the same pair. Public keys travel as 33 bytes."""

    def __init__(self, seed: bytes) -> None:
        self.private = ec.derive_private_key(int.from_bytes(seed) % (_P256_ORDER - 1) + 1, ec.SECP256R1())
        self.public = encode_public(self.private.public_key())

    @classmethod
    def generate(cls) -> Self:
        return cls(secrets.token_bytes(SEED_BYTES))

    def pem(self) -> bytes:
        return self.private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

    def sign(self, purpose: bytes, message: bytes) -> bytes:
        return self.private.sign(purpose + b"\0" + message, _ECDSA)

    def unseal(self, sealed: bytes) -> bytes | None:
        """None if it was sealed to another key, or altered."""
        with suppress(InvalidTag, ValueError):
            return _HPKE.decrypt(sealed, self.private)
        return None


def seal(public_key: bytes, secret: bytes) -> bytes:
    return _HPKE.encrypt(secret, decode_public(public_key))


def is_signed(public_key: bytes, purpose: bytes, message: bytes, signature: bytes) -> bool:
    with suppress(InvalidSignature, ValueError):
        decode_public(public_key).verify(signature, purpose + b"\0" + message, _ECDSA)
        return True
    return False


def fingerprint(public_key: bytes) -> str:
    """Short enough for a person to compare."""
    return hashlib.sha256(public_key).hexdigest()[:16]


def encode_public(key: ec.EllipticCurvePublicKey) -> bytes:
    return key.public_bytes(Encoding.X962, PublicFormat.CompressedPoint)


def decode_public(public_key: bytes) -> ec.EllipticCurvePublicKey:
    """Raises ValueError if it is no key."""
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), public_key)
