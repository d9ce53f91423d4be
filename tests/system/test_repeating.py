"""A write that is repeated under its request id is applied once, and answered as it was."""

import pytest

from council_node.app import catalog
from tests.support.nodes import stored_bytes, unique
from tests.support.world import World
from tests.system.test_contract import CASES

# Running these again does no harm, and they answer with how things then are.
ANSWER_AFRESH = {"add_context_source", "remove_context_source", "refresh_context", "check_room_health"}


def newest_entry(node):
    return node.call("audit_log", limit=1)["entries"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "example"), [case for case in CASES if catalog().tools[case.values[0]].writes]
)
def test_every_write_is_safe_to_repeat(node, tool, example):
    world = World(node)
    arguments = world.substitute(example) | {"request_id": unique("request")}
    first = node.call(tool, **arguments)
    before = world.state(), newest_entry(node)
    again = node.call(tool, **arguments)
    assert again == first or tool in ANSWER_AFRESH
    assert (world.state(), newest_entry(node)) == before


def test_a_key_is_added_rotated_and_revoked_once(node):
    name = unique("ada")
    shown = []
    for tool in ("add_key", "rotate_key", "revoke_key"):
        request = {"name": name, "request_id": unique("request")}
        shown.append(node.call(tool, **request))
        assert node.call(tool, **request) == shown[-1]
        if tool != "revoke_key":
            node.with_key(shown[-1]["key"]).call("list_rooms")
    added, rotated, _ = shown
    assert added["key"] != rotated["key"]
    assert len([key for key in node.call("list_keys", all=True)["keys"] if key["name"] == name]) == 2
    stored = stored_bytes(node)
    assert not any(it["key"].removeprefix("cmk_").encode() in stored for it in (added, rotated))

    again = node.call("add_key", name=name)["key"]
    node.call("revoke_key", **request)
    node.with_key(again).call("list_rooms")


def test_rotating_the_operators_own_key_is_safe_to_repeat(nodes):
    node = nodes.start()
    earlier = {"name": "ada", "request_id": "earlier"}
    node.call("add_key", **earlier)
    request = {"name": "operator@solo", "request_id": "rotation"}
    first = node.with_key(node.operator_key).call("rotate_key", **request)
    node.restart()
    assert node.operator_key == first["key"]
    assert node.with_key(node.operator_key).call("rotate_key", **request)["key"] == first["key"]
    assert "cannot be shown again" in node.refusal("add_key", **earlier).message


def test_a_repeated_backup_does_not_stumble_over_its_own_file(node, tmp_path):
    request = {"path": str(tmp_path / "backup.db"), "request_id": unique("request")}
    assert node.call("back_up_node", **request) == node.call("back_up_node", **request)


@pytest.mark.slow
def test_forgetting_a_node_is_safe_to_repeat(nodes):
    node, gone = nodes.mesh("alder", "birch")
    gone.stop()
    node.wait_to_see(gone, state="left")
    request = {"node": gone.name, "request_id": "forget"}
    assert node.call("forget_node", **request) == node.call("forget_node", **request)
