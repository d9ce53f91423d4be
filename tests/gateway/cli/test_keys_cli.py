import json
import re

from tests.support.nodes import unique


def status_with(node, key, room):
    headers = {"Authorization": f"Bearer {key.strip()}"}
    return node.http.post("/api/v1/read_room", json={"room_id": room}, headers=headers).status_code


def test_a_key_is_added_listed_rotated_revoked_and_audited(node):
    name, room = unique("ada"), unique()
    node.call("create_room", id=room)

    first = node.cli(
        "keys", "add", name, "--room", room, "--project", "shop", "--read-only", "--expires", "7d"
    )
    assert re.fullmatch(r"cmk_\w+\n", first.stdout), first.stderr
    assert status_with(node, first.stdout, room) == 200
    listing = node.cli("keys", "list").stdout
    assert re.search(rf"^{name} +active +read +\d{{4}}-.* room {room}, project shop$", listing, re.M)

    second = node.cli("keys", "rotate", name)
    assert [status_with(node, run.stdout, room) for run in (first, second)] == [401, 200]
    assert node.cli("keys", "revoke", name).stdout == f"Revoked the key of {name}.\n"
    assert status_with(node, second.stdout, room) == 401

    audit = node.cli("audit").stdout
    assert re.findall(rf"operator@{node.name} +(\w+) +{name}", audit) == [
        "revoke_key",
        "rotate_key",
        "add_key",
    ]


def test_private_rooms_are_granted_by_a_flag(node):
    room = unique()
    node.call("create_room", id=room, visibility="private")

    added = json.loads(node.cli("keys", "add", unique("ada"), "--private-rooms", "--json").stdout)

    assert status_with(node, added["key"], room) == 200


def test_an_empty_grant_makes_no_key(node):
    run = node.cli("keys", "add", unique("ada"), "--room", "")

    assert (run.returncode, run.stdout) == (2, "")
    assert "--room" in run.stderr
