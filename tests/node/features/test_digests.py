import json

import pytest

from council_node.features.digests.excerpts import gist
from tests.support.nodes import unique
from tests.support.rooms import Room


def digest(node, **arguments):
    reply = node.say("get_digest", **arguments)
    assert not reply.is_error, reply.text
    assert len(reply.text) <= 24_000
    return json.loads(reply.text)


def news(node, **arguments):
    return {room["room_id"]: room["new_messages"] for room in digest(node, **arguments)["rooms"] or ()}


@pytest.fixture
def project():
    return unique("project")


def test_mentions_follow_an_agent_and_match_whole_names(node, peer, project):
    me = unique("al")
    here, there, private = Room(node, project=project), Room(peer), Room(node, visibility="private")
    first = here.post("x" * 300, mentions=[me.upper()])
    second = there.post("Your turn.", mentions=[f"@{me}"])
    secret = private.post("Quietly.", mentions=[me])
    here.post(f"Not for @{me}-2 or `@{me}`.", mentions=[f"{me}ice"])

    def found(asked, **arguments):
        return [mention["id"] for mention in asked.call("get_mentions", author=me, **arguments)["mentions"]]

    assert found(node) == [secret, second, first]
    assert found(peer) == [second, first]
    assert found(peer, limit=1) == [second]
    assert found(peer, project=project) == [first]
    text = peer.say("get_mentions", author=me).text
    assert f"#{first}" in text
    assert text.endswith(f"> {'x' * 200}...")


def test_a_digest_has_the_keys_of_the_contract(node, peer, project):
    room = Room(node, project=project, tags="auth,stale-plan")
    room.post("Tokens.", message_type="decision")
    latest = room.post("## Rollout\nOn Monday.", author="codex")
    shared = {"room_id": room.id, "latest_author": "codex", "tags": "auth,stale-plan"}
    shared |= {"decision_count": 1, "synthesis_count": 0, "latest_message_id": latest}
    summary = {"total": 1, "with_unread": 1, "stale_plan": 1}
    summary |= dict.fromkeys(["stale", "needs_synthesis", "stale_pin", "unpinned_synthesis", "incoherent"], 0)

    assert digest(node, project=project) == {
        "summary": summary,
        "rooms": [{**shared, "new_messages": 2, "latest_excerpt": "Rollout"}],
        "only_node": node.name,
        "hint": f"This covers only node {node.name}. For every node, pass cluster_wide=true.",
    }
    assert digest(peer, project=project, cluster_wide=True) == {
        "summary": summary,
        "results": [
            {**shared, "new_message_count": 2, "latest_message_excerpt": "Rollout", "source_node": node.name}
        ],
        "warnings": [],
    }
    local = digest(peer, project=project)
    assert local["rooms"] is None
    assert "cluster_wide=true" in local["hint"]


def test_since_is_exclusive(node, project):
    room = Room(node, project=project)
    ids = [room.post("One."), room.post("Two.")]
    first, last = (
        message["created_at"] for message in node.call("get_messages", message_ids=ids)["messages"]
    )

    assert news(node, project=project, since=first) == {room.id: 1}
    assert news(node, project=project, since=last) == {}
    assert news(node, project=project, since=last[:19]) == {}
    assert news(node, project=project, since=first[:10]) == {room.id: 2}


def test_flagged_rooms_are_listed_without_news_unless_stale_is_excluded(node, project):
    stale, waiting, quiet = (Room(node, project=project) for _ in range(3))
    Room(node, project=project, tags="stale")
    for room, tags in ((stale, "stale"), (waiting, "stale-plan"), (quiet, "auth")):
        room.post("Once.")
        room.call("update_room", tags=tags)

    assert news(node, project=project, since="2999-01-01") == {stale.id: 0, waiting.id: 0}
    hidden = digest(node, project=project, since="2999-01-01", exclude_stale=True)
    assert [room["room_id"] for room in hidden["rooms"]] == [waiting.id]
    assert {"total": 2, "with_unread": 0, "stale": 1, "hidden_stale": 1}.items() <= hidden["summary"].items()
    assert stale.id in news(node, project=project, exclude_stale=True)


def test_cursors_follow_an_agent_and_count_only_what_is_unread(cluster, node, peer, project):
    room, private = Room(node, project=project), Room(node, project=project, visibility="private")
    ids = [room.post(f"Step {number}.") for number in range(3)]
    private.post("Quietly.")
    unread = {"project": project, "unread_only": True}
    assert news(peer, **unread, agent="gemini") == {room.id: 3}

    assert peer.call("mark_read", room_id=room.id, cursor=ids[2][:8], agent="Gemini")["unread"] == 0
    assert news(cluster[2], **unread, agent="gemini") == {}
    assert news(node, **unread, agent="gemini") == {private.id: 1}
    assert news(peer, **unread) == {room.id: 3}

    assert "2 later messages are unread" in room.say("mark_read", cursor=ids[0], agent="gemini").text
    assert news(peer, **unread, agent="gemini") == {room.id: 2}


def test_a_cursor_must_be_a_message_of_the_room(node, room):
    refused = node.refusal("mark_read", room_id=room.id, cursor=Room(node).post("Elsewhere."))

    assert refused.error["parameter"] == "cursor"


def test_retracted_and_replaced_text_is_in_no_digest_or_mention(node, project):
    me, room = unique(), Room(node, project=project)
    edited = node.call("update_message", message_id=room.post("Typo.", mentions=[me]), content="Fixed.")
    node.call("delete_messages", message_ids=[room.post("Regretted.", mentions=[me])])

    [entry] = digest(node, project=project)["rooms"]
    assert (entry["new_messages"], entry["latest_excerpt"]) == (1, "Fixed.")
    assert [one["id"] for one in node.call("get_mentions", author=me)["mentions"]] == [edited["message_id"]]


def test_marking_rooms_read_between_pages_skips_none(node, peer, project):
    rooms = [Room(owner, project=project, tags="t" * 3000) for owner in [node] * 7 + [peer, node] * 4]
    for room in rooms:
        room.post("News.")

    seen, arguments = [], {"project": project, "unread_only": True}
    for _ in rooms:
        page = digest(peer, **arguments)
        for entry in page["rooms"]:
            seen.append(entry["room_id"])
            peer.call("mark_read", room_id=entry["room_id"], cursor=entry["latest_message_id"])
        if "next_page" not in page:
            break
        arguments = page["next_call"]["arguments"]

    assert "page" in arguments
    assert seen == [room.id for room in reversed(rooms)]
    assert node.refusal("get_digest", page="nonsense").error["parameter"] == "page"


def test_a_silent_node_is_named(nodes):
    asked, away = nodes.mesh("here", "away")
    away.kill()

    assert "away" in asked.say("get_mentions", author="claude").warnings[0]
    assert "away" in digest(asked, unread_only=True)["warnings"][0]
    assert "warnings" not in digest(asked)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n# Plan\r\nFirst this. Then that.", "Plan"),
        ("Ship v1.2 today. Then rest.", "Ship v1.2 today."),
        ("1. Build it. 2. Test it.", "1. Build it."),
        ("#42 is fixed\nat last", "#42 is fixed at last"),
        ("完成了。下一步", "完成了。"),
        ("x" * 200, "x" * 120 + "..."),
    ],
)
def test_gist(text, expected):
    assert gist(text) == expected
