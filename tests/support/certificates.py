import ssl
from datetime import UTC, datetime, timedelta

import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def write_certificate(folder, host="council.example.com", *, days=1, passphrase=None):
    """Write fullchain.pem and privkey.pem, and return the certificate of the new CA that signed them."""
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    authority_name = x509.Name.from_rfc4514_string("CN=Test authority")

    def signed(name, owner, extension):
        return (
            x509.CertificateBuilder(authority_name, name, owner.public_key(), x509.random_serial_number())
            .not_valid_before(datetime.now(UTC) - timedelta(days=30))
            .not_valid_after(datetime.now(UTC) + timedelta(days=days))
            .add_extension(extension, critical=False)
            .sign(authority_key, hashes.SHA256())
            .public_bytes(PEM)
        )

    authority = signed(authority_name, authority_key, x509.BasicConstraints(ca=True, path_length=None))
    name = x509.Name.from_rfc4514_string(f"CN={host}")
    lock = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "fullchain.pem").write_bytes(
        signed(name, key, x509.SubjectAlternativeName([x509.DNSName(host)]))
    )
    (folder / "privkey.pem").write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, lock))
    return authority.decode()


def https_client(address, authority, host="council.example.com"):
    """Connects to a loopback address, but asks for `host` and checks that the certificate is for it."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=authority)
    return httpx.Client(
        base_url=f"https://{address}",
        headers={"Host": host},
        verify=context,
        event_hooks={"request": [lambda request: request.extensions.update(sni_hostname=host)]},
        timeout=60,
        trust_env=False,
    )
