"""An agent that can only write files calls tools through its spool."""

import json
import os
import time

import pytest

from council_gateway.api.spool.registry import register, unregister
from council_gateway.api.spool.serving import SETTLE_SECONDS
from tests.support.nodes import unique
from tests.support.rooms import Room
from tests.support.waiting import wait_until

LONG_AGO = (1e9, 1e9)


class Spool:
    def __init__(self, node, folder):
        self.name, self.room, self.folder = unique("scribe"), Room(node), folder
        node.call("add_key", name=self.name, rooms=[self.room.id])

    def drop(self, stem, body):
        """Dated long ago, so that it is not taken to be half written."""
        draft = self.folder / "draft"
        draft.write_bytes(body if isinstance(body, bytes) else json.dumps(body).encode())
        os.utime(draft, LONG_AGO)
        draft.rename(self.folder / f"{stem}.request.json")

    def reply(self, stem):
        wait_until(lambda: not (self.folder / f"{stem}.request.json").exists(), "the request to be taken")
        return json.loads((self.folder / f"{stem}.reply.json").read_text())

    def ask(self, stem, body):
        self.drop(stem, body)
        return self.reply(stem)

    def post(self, text, **more):
        return {"tool": "post_to_room", "arguments": {"room_id": self.room.id, "message": text} | more}


@pytest.fixture(scope="module")
def spool(node, tmp_path_factory):
    made = Spool(node, tmp_path_factory.mktemp("spool"))
    register(node.data_dir, made.name, made.folder)
    yield made
    unregister(node.data_dir, made.name)


def test_a_request_is_carried_out_once_under_the_key(node, spool):
    first = spool.ask("once", spool.post("迁移 done"))
    # The file as a crash between the call and the reply would have left it.
    again = spool.ask("once", spool.post("迁移 done"))

    assert first["result"]["message_id"] == again["result"]["message_id"]
    [message] = node.call("get_messages", message_ids=[first["result"]["message_id"]])["messages"]
    assert (message["author"], message["verified"], message["content"]) == (spool.name, True, "迁移 done")


def test_each_bad_request_gets_its_error_and_odd_files_are_left_alone(spool, room, tmp_path):
    outside = tmp_path / "outside.json"
    outside.write_text(json.dumps(spool.post("Linked.")))
    (spool.folder / "a-link.request.json").symlink_to(outside)
    (spool.folder / "shape.reply.json").symlink_to(outside)
    os.mkfifo(spool.folder / "a-pipe.request.json")
    cases = {
        "cut": (b'{"tool": ', "invalid_argument"),
        "shape": ({"tool": "list_rooms", "args": {}}, "invalid_argument"),
        "unknown": ({"tool": "nothing\ud800"}, "unknown_tool"),
        "large": (b" " * 2_100_000, "too_large"),
        "forged": (spool.post("Hi.", author="claude"), "forbidden"),
        "elsewhere": (spool.post("Hi.", room_id=room.id), "room_not_found"),
        "operator's": ({"tool": "list_keys"}, "forbidden"),
    }
    for stem, (body, _) in cases.items():
        spool.drop(stem, body)

    assert {stem: spool.reply(stem)["error"]["code"] for stem in cases} == {
        stem: code for stem, (_, code) in cases.items()
    }
    assert json.loads(outside.read_text()) == spool.post("Linked.")
    assert not list(spool.folder.glob("a-*.reply.json"))


def test_a_half_written_request_waits(spool):
    half = spool.folder / "half.request.json"
    half.write_text('{"tool": "list')
    written = half.stat().st_mtime
    assert "result" in spool.ask("later", b'\xef\xbb\xbf{"tool": "list_rooms"}\r\n')
    assert half.exists() or time.time() - written >= SETTLE_SECONDS
    spool.drop("half", {"tool": "list_rooms"})

    assert spool.reply("half")["result"]["total"] == 1


@pytest.mark.slow
def test_the_commands_and_the_life_of_the_key(nodes, tmp_path):
    node = nodes.start()
    spool = Spool(node, tmp_path / "outbox")
    node.call("add_key", name="other")
    node.call("add_key", name="boss", operator=True)

    assert node.cli("spool", "add", spool.name, str(spool.folder)).returncode == 0
    for name, cause in {"nobody": "no key named", "boss": "operator's key", "other": "its own"}.items():
        assert cause in " ".join(node.cli("spool", "add", name, str(spool.folder)).stderr.split())
    listed = json.loads(node.cli("spool", "list", "--json").stdout)
    assert listed == {"spools": [{"name": spool.name, "folder": str(spool.folder)}]}

    node.call("rotate_key", name=spool.name)
    node.stop()
    spool.drop("1", spool.post("While it was down."))
    node.start()
    assert "result" in spool.reply("1")
    node.call("revoke_key", name=spool.name)
    assert spool.ask("2", spool.post("Too late."))["error"]["code"] == "unauthenticated"
    assert [node.cli("spool", "remove", spool.name).returncode for _ in range(2)] == [0, 1]
