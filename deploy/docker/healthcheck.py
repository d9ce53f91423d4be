"""Exit with 0 if this container's node is ready. It imports nothing of the node's, so it starts at once."""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection

TIMEOUT = 4
LOOPBACK = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def connect() -> HTTPConnection:
    host, _, port = (os.environ.get("COUNCIL_HTTP_ADDR") or ":3001").rpartition(":")
    host = host.strip("[]")
    host = LOOPBACK.get(host, host)
    if not os.environ.get("COUNCIL_TLS_CERT"):
        return HTTPConnection(host, int(port), timeout=TIMEOUT)
    # The certificate is for a public name, and this request carries no secret.
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname = False
    unverified.verify_mode = ssl.CERT_NONE
    return HTTPSConnection(host, int(port), timeout=TIMEOUT, context=unverified)


def main() -> str | None:
    try:
        connection = connect()
        connection.request("GET", "/ready")
        status = connection.getresponse().status
    except (OSError, HTTPException) as error:
        return f"The node does not answer: {error}"
    return None if status == 200 else f"The node is not ready: /ready answered {status}."


if __name__ == "__main__":
    sys.exit(main())
