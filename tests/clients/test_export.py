"""The real Codex resumes another agent's conversation."""

import json
import shlex

import pytest

from tests.support.agent_logs import Claude

pytestmark = [pytest.mark.clients, pytest.mark.timeout(240)]


def test_codex_resumes_an_exported_conversation(connected):
    codex = connected("codex")
    node = codex.node
    log = Claude(node.home / "claude", str(node.home / "project"))
    log.say("Why did the glaze crack? 釉", "It cooled too fast.")
    log.append(log.todos({"Slow the cooling": "pending"}))
    node.call("add_context_source", kind="claude", path=str(log.root))
    node.call("refresh_context", wait_seconds=50)

    exported = node.call("export_session", session=log.native_id)
    _, *resume = shlex.split(exported["command"])
    assert "Done." in codex.run("exec", "--skip-git-repo-check", *resume, "What next?")

    items = [it for it in json.loads(codex.requests()[-1])["input"] if it.get("type") == "message"]
    said = [(it["role"], block["text"]) for it in items for block in it["content"]]
    expected = [
        ("user", "Why did the glaze crack? 釉"),
        ("assistant", "It cooled too fast."),
        ("assistant", "My todo list:\n- [pending] Slow the cooling"),
        ("user", "What next?"),
    ]
    assert [it for it in said if it in expected] == expected
    [rollout] = node.home.glob(".codex/sessions/**/*.jsonl")
    assert str(rollout) == exported["path"]
    assert "What next?" in rollout.read_text()
