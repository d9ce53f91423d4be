"""A matter follows a Markdown file, and `council context` shows the matter."""

import json
import os

import pytest

from tests.support.archived import archived_on
from tests.support.nodes import unique


@pytest.fixture
def matter(node):
    return node.call("create_matter", name=unique("w").replace("-", ""))["matter"]["name"]


def test_each_change_is_a_revision_until_the_file_is_let_go(node, peer, matter, tmp_path):
    file = tmp_path / "MEMORY.md"
    source = {"matter": matter, "path": str(file), "author": "claude"}

    def after_writing(data):
        file.write_bytes(data)
        node.call("refresh_context", wait_seconds=50)
        return [note["body"] for note in node.call("read_discussion", matter=matter)["notes"]]

    file.write_text("# 迁移\nBack up.\n")
    assert node.call("register_memory_source", **source)["revision"]["new"]
    assert not node.call("register_memory_source", **source)["revision"]["new"]
    for encoding in "utf-8-sig", "utf-16":
        assert after_writing("# 迁移\r\nBack up.\r\n".encode(encoding)) == ["# 迁移\nBack up."]
    _, second = after_writing(f"The key is {node.operator_key}".encode())
    assert second.startswith("The key is")
    assert node.operator_key not in second

    file.unlink()
    errors = node.call("refresh_context", wait_seconds=50)["last_run"]["errors"]
    assert str(file) in [error["path"] for error in errors]
    node.call("register_memory_source", follow=False, **source)
    assert len(after_writing(b"Too late.")) == 2

    node.call("update_matter", matter=matter, visibility="public")
    shared = peer.call("read_notes", matter=matter)
    assert [(it["author"], it["topic"], it["body"]) for it in shared["notes"]] == [
        ("claude", file.name, second)
    ]
    assert str(tmp_path) not in json.dumps([shared, peer.call("continue_matter", query=matter)])
    assert f"at node {node.name}" in peer.refusal("register_memory_source", **source).message


def test_a_removed_matter_follows_nothing(node, matter, tmp_path):
    file = tmp_path / "MEMORY.md"
    file.write_text("Back up.")
    node.call("register_memory_source", matter=matter, path=str(file), author="claude")
    node.call("delete_room", room_id=f"matter:{matter}")
    file.unlink()

    assert str(file) not in json.dumps(node.call("refresh_context", wait_seconds=50))


def test_what_is_no_memory_is_refused_with_the_cause(node, matter, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, data in {"latin": b"caf\xe9", "large": b"x" * 100_000, "binary": b"a\0b"}.items():
        (tmp_path / name).write_bytes(data)
    causes = {
        "pipe": "not a plain file",
        "latin": "not UTF-8",
        "large": "over the limit",
        "binary": "not text",
        "missing": "No such file",
        ".": "Is a directory",
    }
    paths = {str(tmp_path / name): cause for name, cause in causes.items()} | {"MEMORY.md": "full path"}

    for path, cause in paths.items():
        assert cause in node.refusal("register_memory_source", matter=matter, path=path, author="ada").message
    assert node.call("read_notes", matter=matter)["notes"] == []


@pytest.mark.slow
def test_the_command_gives_a_brief_or_else_hits(node, matter):
    archived = archived_on(node)
    note = {"kind": "task", "topic": "Copy", "body": "Half\x1b[2J done.", "evidence": [archived.record]}
    node.call("remember", matter=matter, author="codex", **note)

    brief = node.cli("context", "continue", matter).stdout
    assert f"codex  proposed  Copy  cites {archived.record}\n    Half\\x1b[2J done." in brief
    assert archived.id in brief
    assert archived.uncited in node.cli("context", "--search", archived.canary).stdout
    unknown = json.loads(node.cli("context", "zzzzqqqq", "--json").stdout)
    assert (unknown["brief"]["matter"], unknown["search"]["hits"]) == (None, [])
