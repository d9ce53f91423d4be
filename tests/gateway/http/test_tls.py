import httpx
import pytest

from council_gateway.client import Client, CouncilError
from council_gateway.client.local import forget_local_node, record_local_node
from council_gateway.http.tls import load_tls
from council_gateway.settings import Settings
from council_node.base.errors import StartupError
from tests.support.certificates import https_client, write_certificate
from tests.support.waiting import wait_until


@pytest.mark.slow
def test_a_node_serves_https_and_local_callers_still_reach_it(nodes, tmp_path):
    node = nodes.new(tls_cert="fullchain.pem", tls_key="privkey.pem", auth="keys")
    node.http = https_client(node.http_port.address, write_certificate(node.data_dir))
    node.start()

    added = node.cli("keys", "add", "ada")
    assert added.returncode == 0, added.stderr
    assert node.refusal("create_room", id="plans").status == 401
    node.http.headers["Authorization"] = f"Bearer {added.stdout.strip()}"
    assert node.call("create_room", id="plans")["room"]["id"] == "plans"
    with pytest.raises(httpx.TransportError):
        httpx.get(f"{node.url}/health", trust_env=False)

    # Only the certificate that the folder's own node recorded is trusted.
    url = f"https://{node.http_port.address}"
    write_certificate(tmp_path)
    record_local_node(tmp_path, url, (tmp_path / "fullchain.pem").read_text())
    for folder in tmp_path, tmp_path / "no-node":
        with (
            Client(url, data_dir=folder, retries=0) as client,
            pytest.raises(CouncilError, match="CERTIFICATE"),
        ):
            client.call("list_rooms")
    forget_local_node(tmp_path)

    with Client(data_dir=node.data_dir) as client:
        assert client.call("list_rooms")["rooms"]
        node.stop()
        write_certificate(node.data_dir, days=-1)
        node.launch()
        wait_until(lambda: client.call("list_rooms")["rooms"], ignoring=CouncilError)
    assert "expired on" in node.log


@pytest.mark.parametrize(
    ("cert", "key", "complaint"),
    [
        (None, "privkey.pem", "COUNCIL_TLS_CERT is not"),
        ("absent.pem", "privkey.pem", "COUNCIL_TLS_CERT: Cannot read .*absent.pem: No such file"),
        ("fullchain.pem", "other", "COUNCIL_TLS_KEY: Cannot read .*other: Is a directory"),
        ("privkey.pem", "fullchain.pem", "privkey.pem holds no certificate"),
        ("fullchain.pem", None, "fullchain.pem holds no private key.* Set COUNCIL_TLS_KEY"),
        ("fullchain.pem", "other/privkey.pem", "does not work with the first certificate"),
        ("locked/fullchain.pem", "locked/privkey.pem", "has a passphrase"),
    ],
)
def test_bad_files_are_named(tmp_path, cert, key, complaint):
    write_certificate(tmp_path)
    write_certificate(tmp_path / "other")
    write_certificate(tmp_path / "locked", passphrase=b"sesame")

    with pytest.raises(StartupError, match=complaint):
        load_tls(Settings(data_dir=tmp_path, tls_cert=cert, tls_key=key))


def test_one_file_may_hold_both(tmp_path):
    write_certificate(tmp_path)
    key, certificate = ((tmp_path / name).read_text() for name in ("privkey.pem", "fullchain.pem"))
    (tmp_path / "both.pem").write_text(key + certificate)

    assert load_tls(Settings(data_dir=tmp_path, tls_cert="both.pem")).certificate == certificate
