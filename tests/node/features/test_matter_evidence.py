"""Matters and the archive: automatic links, cited copies, and what a purge leaves."""

import pytest

from tests.support.agent_logs import Codex
from tests.support.matters import bodies
from tests.support.nodes import unique
from tests.support.waiting import wait_until


@pytest.fixture
def archive(node, tmp_path):
    """Archives dialogues on the shared node, and purges them after the test."""
    operator, made = node.with_key(node.operator_key), []
    operator.call("add_context_source", kind="codex", path=str(tmp_path))

    def add(*dialogues):
        logs = [Codex(tmp_path, directory).say(*texts) for directory, *texts in dialogues]
        operator.call("refresh_context")
        read = [node.call("continue_session", session=log.native_id) for log in logs]
        made.extend(it["conversation"]["id"] for it in read)
        return made[-len(logs) :]

    yield add
    operator.call("remove_context_source", kind="codex", path=str(tmp_path))
    for conversation in made:
        operator.call("purge_conversation", conversation=conversation)


def linked(matter, node=None):
    return {it["id"]: (it["status"], it["reason"]) for it in matter.brief(node)["conversations"]}


def test_automatic_links_give_their_reason_and_stay_rejected(matters, archive):
    word, root = unique("keyword"), f"/srv/{unique()}"
    matter = matters(keywords=[word])
    mentions, below, _beside = archive(
        ("/elsewhere", f"Look at {word}."), (f"{root}/api", "Hello"), (f"{root}-old", "Hello")
    )
    matter.call("link_context", kind="directory", target=root, reason="The code")
    assert linked(matter) == {
        mentions: ("auto", f"it mentions {word!r}"),
        below: ("auto", f"it ran in {root}"),
    }

    matter.call("link_context", kind="conversation", target=mentions, reason="Unrelated", status="rejected")
    matter.call("link_context", kind="conversation", target=below, reason="The plan")
    matter.call("link_context", kind="directory", target="/elsewhere", reason="More code")
    assert mentions not in linked(matter)
    assert linked(matter)[below] == ("confirmed", "The plan")


def test_only_cited_records_are_shared_and_a_purge_takes_them_back(matters, archive, node, peer):
    cited_text, other_text = unique("cited"), unique("uncited")
    matter = matters()
    [conversation] = archive(("/srv/kiln", cited_text, other_text))
    cited, other = (node.call("search_context", query=it)["hits"][0]["id"] for it in (cited_text, other_text))
    note = matter.note("decision", "Engine", "Postgres", evidence=[cited])
    agent = node.with_key(matter.key()["key"])
    assert peer.refusal("read_record", record=cited).status == 404
    matter.call("update_matter", visibility="public")

    assert linked(matter) == {conversation: ("auto", "a note cites it")}
    citing = {"matter": matter.name, "kind": "memory", "topic": "t", "body": "b"}
    for outsider in (agent, peer):
        assert outsider.call("read_record", record=cited)["record"]["text"] == cited_text
        assert outsider.refusal("read_record", record=other).status == 404
        assert outsider.refusal("remember", **citing, evidence=[other]).status == 400
        assert linked(matter, outsider) == {}

    node.call("delete_messages", message_ids=[note])
    assert agent.refusal("read_record", record=cited).status == 404
    node.call("delete_messages", message_ids=[note], restore=True)
    agent.call("remember", **citing, evidence=[cited])

    node.with_key(node.operator_key).call("purge_conversation", conversation=conversation)
    assert agent.refusal("read_record", record=cited).status == 404
    brief = matter.brief()
    assert (bodies(brief["decisions"]), brief["evidence"]) == (["Postgres"], [])
    wait_until(lambda: not any(cited_text.encode() in it.read_bytes() for it in node.data_dir.glob("*.db*")))
