"""`council cookie rotate`, `council evict` and COUNCIL_PREVIOUS_COOKIE, on real nodes."""

import json
import os
import pty
import shutil
import subprocess

import pytest

from council_gateway.server.invitations.ticket import Ticket
from tests.support.mirrors import holds_text
from tests.support.nodes import start, stored_bytes, wait_for_mesh
from tests.support.released import as_released
from tests.support.replies import Refused
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def linked(first, *others):
    """With a cookie in their data folders, as `council join` leaves it."""
    start(first, *others)
    token = first.call("invite_node")["token"]
    for node in others:
        node.call("join_mesh", token=token)
    wait_for_mesh(first, *others)
    return token


def cookie_of(node):
    return Ticket.load(node.data_dir).cookie


def post(node, room_id):
    return node.call("post_to_room", room_id=room_id, author="ada", message="Hi")


def test_a_stolen_laptop_is_evicted_while_another_sleeps(nodes):
    server, sleeper, stolen = (nodes.new(name, mirrors=2) for name in ("server", "sleeper", "stolen"))
    token = linked(server, sleeper, stolen)
    stolen.call("create_room", id="notes")
    post(stolen, "notes")
    stolen.call("add_key", name="theirs")
    server.call("add_key", name="ours")
    wait_until(lambda: len(server.call("rotate_cookie", dry_run=True, evict=["stolen"])["revoked_keys"]) == 2)
    sleeper.stop()

    unconfirmed = server.cli("evict", "stolen")
    assert (unconfirmed.returncode, cookie_of(server)) == (1, Ticket.from_token(token).cookie)
    assert "sleeper" in unconfirmed.stdout
    assert "add --yes" in unconfirmed.stderr
    evicted = server.cli("evict", "stolen", "--yes")

    assert "Revoked keys: operator@stolen, theirs." in evicted.stdout
    assert "Yet to catch up, which they do by themselves: sleeper." in evicted.stdout
    assert "council adopt" in evicted.stdout
    assert "COUNCIL_OPERATOR_KEY" in evicted.stderr
    assert "sleeper has yet to catch up" in server.cli("status").stderr
    server.call("create_room", id="made-afterwards")
    sleeper.start()
    wait_for_mesh(server, sleeper)
    assert post(sleeper, "made-afterwards")["owner_node"] == "server"
    assert cookie_of(server) == cookie_of(sleeper) != cookie_of(stolen)
    stolen.refusal("read_room", room_id="made-afterwards")
    for node in server, sleeper:
        live = {key["name"] for key in node.call("list_keys")["keys"] if key["state"] == "active"}
        assert live == {"ours", "operator@server", "operator@sleeper"}
        assert cookie_of(node) not in node.log
        assert "Traceback" not in node.log
    assert (server.data_dir / "trust.json").stat().st_mode & 0o777 == 0o600

    server.wait_to_see(stolen, state="dead")
    assert "stolen was evicted" in server.cli("status").stderr
    for said in server.http.get("/status").text, server.cli("doctor", "--json").stdout:
        assert ("stolen is shut out" in said, "Start it again" in said) == (True, False)
    assert server.cli("adopt", "stolen", "--yes").returncode == 0
    assert not post(sleeper, "notes")["queued"]
    assert b"made-afterwards" not in stored_bytes(stolen)


def test_an_eviction_leaves_what_the_machine_had_and_the_keys_that_were_kept_on_it(nodes):
    shared = "5" * 64
    server, stolen = (nodes.new(name, mirrors=1, operator_key=shared) for name in ("server", "stolen"))
    linked(server, stolen)
    server.call("create_room", id="plans")
    stolen.call("post_to_room", room_id="plans", author="ada", message="Written beforehand")
    kept = server.call("add_key", name="kept")["key"]
    theirs = server.with_key(stolen.call("add_key", name="theirs", operator=True)["key"])
    planted = wait_until(lambda: theirs.call("add_key", name="planted"), ignoring=Refused)["key"]
    wait_until(lambda: holds_text(stolen.data_dir, "Written beforehand"), "the mirror")

    evicted = server.cli("evict", "stolen", "--yes")

    assert "COUNCIL_OPERATOR_KEY" in evicted.stderr
    assert theirs.refusal("list_rooms").code == "unauthenticated"
    assert "planted" in server.cli("keys", "list").stdout
    for key in kept, shared, planted:
        assert "Written beforehand" in str(server.with_key(key).call("read_transcript", room_id="plans"))
    stolen.wait_to_see(server, state="dead")
    assert "Written beforehand" in str(stolen.call("read_transcript", room_id="plans"))


def test_at_a_terminal_it_offers_to_adopt_and_the_node_can_be_invited_back(nodes):
    server, stolen = (nodes.new(name, mirrors=1) for name in ("server", "stolen"))
    linked(server, stolen)
    stolen.call("create_room", id="notes")
    post(stolen, "notes")
    stolen.stop()
    keyboard, tty = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as typing, os.fdopen(tty) as stdin:
        typing.write(b"y\ny\ny\n")
        argv = [*server.command, "evict", "stolen"]
        done = subprocess.run(argv, env=server.env, stdin=stdin, capture_output=True, text=True, timeout=60)

    assert "Are all of these yours" in done.stderr
    assert done.returncode == 0, done.stderr
    assert not post(server, "notes")["queued"]

    stolen.start().call("join_mesh", token=server.call("invite_node")["token"], switch=True)
    wait_for_mesh(server, stolen)
    assert len(server.call("rotate_cookie", dry_run=True)["remaining"]) == 2


def test_two_rotations_on_two_sides_are_mended_by_evicting_and_inviting_again(nodes):
    alder, birch = nodes.new("alder"), nodes.new("birch")
    linked(alder, birch)
    birch.stop()
    alder.call("rotate_cookie")
    alder.stop()
    birch.start().call("rotate_cookie")
    alder.start()
    assert cookie_of(alder) != cookie_of(birch)
    wait_until(lambda: "birch has yet to catch up" in str(alder.call("cluster_status")["warnings"]))

    alder.call("rotate_cookie", evict=["birch"])
    birch.call("join_mesh", token=alder.call("invite_node", once=True)["token"], switch=True)

    wait_for_mesh(alder, birch)
    assert cookie_of(alder) == cookie_of(birch)


def test_a_node_restored_to_a_new_disk_has_its_key_but_no_cookie(nodes, tmp_path):
    node = nodes.start("alder")
    node.call("invite_node")
    [before] = node.call("rotate_cookie")["remaining"]
    cookie, token = cookie_of(node), node.call("invite_node")["token"]
    assert node.cli("backup", str(backup := tmp_path / "backup.db")).returncode == 0
    node.stop()
    shutil.rmtree(node.data_dir)
    assert node.cli("restore", str(backup), "--yes").returncode == 0

    assert cookie.encode() not in stored_bytes(node)
    node.start().call("join_mesh", token=token)
    assert node.call("rotate_cookie", dry_run=True)["remaining"] == [before]


def test_a_released_node_is_warned_of_and_works_until_the_rotation(nodes):
    new, old = nodes.new("new"), nodes.new("old")
    as_released(old)
    linked(new, old)
    new.call("create_room", id="plans")

    assert "runs an earlier release" in new.cli("cookie", "rotate").stderr
    assert post(old, "plans")["owner_node"] == "new"
    result = json.loads(new.cli("cookie", "rotate", "--yes", "--json").stdout)

    assert [(it["node"], it["reason"]) for it in result["left_out"]] == [("old", "earlier_release")]
    old.wait_to_see(new, state="dead")
    said = wait_until(lambda: [it for it in new.call("cluster_status")["warnings"] if "cookie" in it])
    assert [it.partition(", invite")[0] for it in said] == [
        "Node old was left out when the cookie was changed. To bring it back, upgrade it"
    ]


def test_a_cookie_from_settings_is_changed_by_rolling_restarts(nodes):
    alder, birch = mesh = nodes.mesh("alder", "birch")
    assert "COUNCIL_PREVIOUS_COOKIE" in alder.cli("cookie", "rotate", "--yes").stderr
    for node in mesh:
        node.call("create_room", id=node.name)

    for previous in nodes.cookie, "":
        for node in mesh:
            node.stop()
            node.env |= {
                "COUNCIL_COOKIE": "the second cookie of this mesh",
                "COUNCIL_PREVIOUS_COOKIE": previous,
            }
            node.start()
            wait_for_mesh(*mesh)
            assert post(alder, "birch")["owner_node"] == "birch"
            assert post(birch, "alder")["owner_node"] == "alder"

    late = nodes.start("late", cookie=nodes.cookie, seeds=alder.mesh_port.address)
    wait_until(lambda: late.call("cluster_status")["seeds"][0]["problem"] == "wrong cookie")
    assert b"second cookie" not in stored_bytes(alder)


def test_a_node_with_the_setting_follows_a_rotation_that_another_starts(nodes):
    server, laptop = nodes.new("server", cookie=nodes.cookie), nodes.new("laptop")
    linked(server, laptop)
    assert "server has the old cookie in its settings" in laptop.call("rotate_cookie")["notes"][0]
    server.restart()
    laptop.call("create_room", id="plans")
    wait_for_mesh(server, laptop)
    assert post(server, "plans")["owner_node"] == "laptop"
    assert Ticket.from_token(server.call("invite_node")["token"]).cookie == cookie_of(laptop) != nodes.cookie
