"""An operator key that the settings give to several nodes."""

import secrets

import pytest

from council_gateway.settings import load_settings
from council_node.base.errors import StartupError
from tests.support.nodes import start, wait_for_mesh
from tests.support.rooms import Room
from tests.support.waiting import wait_until


def status(node, key):
    return node.with_key(key).http.post("/api/v1/list_keys").status_code


@pytest.mark.parametrize("key", ["hunter2", "hunter2 " * 5, "hunter2é" * 5])
def test_a_key_that_is_short_or_fits_no_header_is_refused_unquoted(key, tmp_path):
    with pytest.raises(StartupError, match=r"COUNCIL_OPERATOR_KEY.*32 characters") as refusal:
        load_settings(data_dir=tmp_path, operator_key=key)
    assert "hunter2" not in str(refusal.value)


def test_the_key_may_be_in_a_file(tmp_path):
    (tmp_path / "secret").write_text("k" * 32 + "\r\n", encoding="utf-8-sig")
    (tmp_path / "council.toml").write_text('operator_key_file = "secret"')
    assert load_settings(data_dir=tmp_path).operator_key.get_secret_value() == "k" * 32


@pytest.mark.slow
def test_one_key_opens_every_node_until_it_is_changed(nodes):
    old, new = secrets.token_hex(16), secrets.token_hex(16)
    alder = nodes.new("alder", cookie=nodes.cookie, auth="keys", operator_key=old)
    joining = {"cookie": nodes.cookie, "auth": "keys", "seeds": alder.mesh_port.address}
    birch, cedar = nodes.new("birch", operator_key=old, **joining), nodes.new("cedar", **joining)
    # Two register the key before they meet. The third hears of it by gossip before it is given it.
    start(alder, birch, cedar)
    wait_until(lambda: status(cedar, old) == 200, "the key to reach cedar")
    cedars_own = cedar.operator_key
    private = Room(cedar.with_key(cedars_own), visibility="private")
    assert cedar.with_key(old).refusal("read_room", room_id=private.id).status == 404
    cedar.env["COUNCIL_OPERATOR_KEY"] = old
    cedar.restart()

    assert cedar.with_key(old).call("read_room", room_id=private.id)
    assert status(cedar, cedars_own) == 401
    wait_for_mesh(*(node.with_key(old) for node in nodes.all))
    for node in alder, birch:
        assert Room(node.with_key(old), visibility="private").details()
    assert cedar.cli("keys", "list").returncode == 0

    alder.env["COUNCIL_OPERATOR_KEY"] = new
    (alder.data_dir / "operator.key").unlink()
    alder.restart()
    wait_until(lambda: all((status(it, old), status(it, new)) == (401, 200) for it in nodes.all))

    birch.restart()  # Still with the old key.
    assert "COUNCIL_OPERATOR_KEY was revoked" in birch.log
    assert status(birch, old) == 401
    assert birch.cli("keys", "list").returncode == 0
    assert not any(key in node.log for key in (old, new) for node in nodes.all)
