"""What the real programs write of a conversation is archived once, without what they inject."""

from datetime import UTC, datetime

import pytest

pytestmark = [pytest.mark.clients, pytest.mark.timeout(240)]

CODEX = ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
# The arguments that begin a conversation, and those that go on with it.
TURNS = {
    "claude-code": (["-p"], ["-p", "--continue"]),
    "codex": ([*CODEX, "-"], [*CODEX, "resume", "--last", "-"]),
    "gemini": ([], ["--resume=latest"]),
    "opencode": (["run"], ["run", "--continue"]),
}
QUESTION = "Why did the 釉 crack? My token is ghp_"


@pytest.mark.parametrize("name", TURNS)
def test_a_conversation_is_archived_as_it_grows(connected, name):
    program = connected(name)
    node = program.node

    for turns, argv in enumerate(TURNS[name], 1):
        program.run(*argv, input=QUESTION + "Zx9Q" * 9)
        ended = datetime.now(UTC)
        program.council("sync", "--yes")

        [conversation] = node.call("list_conversations")["conversations"]
        records = node.call("read_conversation", conversation=conversation["id"])["records"]
        turn = [("user", f"{QUESTION}[masked]", 1), ("assistant", "Done.", 1)]
        assert [(it["role"], it["text"], it["revision"]) for it in records] == turn * turns
        assert conversation["agent"] == name.removesuffix("-code")
        assert conversation["directory"] == str(node.home / "project")
        # OpenCode asks the model for a title.
        assert conversation["title"] == ("Done." if name == "opencode" else f"{QUESTION}[masked]")
        times = [datetime.fromisoformat(it["created_at"]) for it in records]
        assert times == sorted(set(times)), "each record has its own time, and not the file's"
        assert times[-1] < ended
