"""HTTPS from certificate files."""

import logging
import ssl
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, NoReturn

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from council_gateway.settings import Settings, variable
from council_node.base.errors import StartupError

CERT, KEY = variable("tls_cert"), variable("tls_key")

log = logging.getLogger(__name__)


class Tls(NamedTuple):
    context: ssl.SSLContext
    # The node's own, in PEM.
    certificate: str


def load_tls(settings: Settings) -> Tls | None:
    if settings.tls_cert is None:
        if settings.tls_key:
            raise StartupError(f"{KEY} is set, but {CERT} is not. Set both for HTTPS, or neither.")
        return None
    chain = settings.data_dir / settings.tls_cert.expanduser()
    key = settings.data_dir / settings.tls_key.expanduser() if settings.tls_key else chain
    try:
        certificate = x509.load_pem_x509_certificates(_read(chain, CERT))[0]
    except ValueError:
        raise StartupError(f"{CERT}: {chain} holds no certificate in PEM form.") from None
    if b"PRIVATE KEY-----" not in _read(key, KEY):
        raise StartupError(f"{key} holds no private key in PEM form. Set {KEY} to the file that does.")

    def no_passphrase() -> NoReturn:
        raise StartupError(f"{KEY}: {key} has a passphrase. Remove it with `openssl pkey -in OLD -out NEW`.")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(chain, key, no_passphrase)
    except ssl.SSLError as error:
        raise StartupError(
            f"{KEY}: The key in {key} does not work with the first certificate in {chain} "
            f"({(error.reason or 'unreadable').lower().replace('_', ' ')})."
        ) from None
    # Only a warning: the node's peers and its own commands still work.
    if (end := certificate.not_valid_after_utc) < datetime.now(UTC):
        log.warning("The certificate in %s expired on %s, so clients will refuse it", chain, end.date())
    return Tls(context, certificate.public_bytes(Encoding.PEM).decode())


def _read(path: Path, setting: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise StartupError(f"{setting}: Cannot read {path}: {error.strerror}.") from None
