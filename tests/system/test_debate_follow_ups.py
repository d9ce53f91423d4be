"""What comes after a debate: a follow-up, its record, and the next debate with the same keys."""

from markdown_it import MarkdownIt

from tests.support.debates import Debate
from tests.support.nodes import unique
from tests.support.waiting import wait_until


def finish(debate, view, synthesis):
    debate.all_answer(view)
    if debate.status()["state"] == "ranking":
        for seat in debate.seats:
            debate.submit(seat, "RANKING: A, B")
    debate.submit(debate.chair, synthesis, verdict="done")


def test_follow_ups_run_more_rounds_that_know_what_was_said(node, peer):
    debate = Debate(node, max_rounds=1, ranking=True)
    asking = {"room_id": debate.id, "author": unique("dana")}
    assert "has not ended" in node.refusal("follow_up_debate", **asking, question="Early?").message
    finish(debate, "first view", "Use Postgres.")

    for _ in range(2):
        reopened = peer.call("follow_up_debate", **asking, question="At ten times?", request_id=debate.id)
    assert (reopened["round"], reopened["max_rounds"]) == (2, 2)
    status, prompt = debate.status(), debate.turn(debate.seats[0])["prompt"]
    assert (status["outcome"], status["final"], status["ranking"]) == (None, None, [])
    for said in "Which queue?", "first view 1", "Use Postgres.", "At ten times?":
        assert prompt.count(said) == 1
    finish(debate, "second view", "Use Kafka.")
    assert [standing["votes"] for standing in debate.status()["ranking"]] == [2, 2]
    assert debate.status()["final"]["content"] == "Use Kafka."

    node.call("delete_messages", message_ids=[reopened["message_id"]])
    node.call("follow_up_debate", **asking, question="And the cost?", max_rounds=2)
    prompt = debate.turn(debate.seats[0])["prompt"]
    assert "round 3 of at most 4" in prompt
    assert [prompt.count(it) for it in ("Use Postgres.", "ten times", "Use Kafka.", "the cost")] == [
        1,
        0,
        1,
        1,
    ]
    debate.control("stop")
    assert "for good" in node.refusal("follow_up_debate", **asking, question="More?").message


def test_the_record_goes_by_round_and_keeps_text_as_text(node, peer):
    debate = Debate(node, max_rounds=1)
    node.call("post_to_room", room_id=debate.id, author="<b>eve", message="![](http://x.invalid/a.png)")
    finish(debate, "x\r## Verdict\n```\n", "<!-- Use *Postgres*.")
    node.call("follow_up_debate", room_id=debate.id, author="dana", question="<script>More?")
    debate.submit(debate.seats[0], "still sealed text")

    record = peer.http.get(f"/rooms/{debate.id}/export").text
    assert [line for line in record.splitlines() if line.startswith("## ")] == [
        *("## Question", "## Verdict", "## Round 1", "## Follow-up from dana", "## Round 2")
    ]
    html = MarkdownIt().render(record)
    assert [it for it in ("<b>", "<img", "<!--", "<script", "next_turn", "sealed text") if it in html] == []
    assert "&lt;!-- Use *Postgres*." in html
    assert "next_turn" in peer.http.get(f"/rooms/{debate.id}/export?thread=1").text


def test_a_key_is_allowed_more_rooms_on_every_node_until_it_is_revoked(node, peer):
    ada, public, private, later = unique("ada"), unique(), unique(), unique()
    peer.call("create_room", id=public)
    node.call("create_room", id=private, visibility="private")
    key = node.call("add_key", name=ada, rooms=["earlier"])["key"]

    assert node.call("allow_key", name=ada, rooms=[public, private, later])["unknown_rooms"] == [later]

    def as_the_peer_knows_it():
        return next((it["rooms"] for it in peer.call("list_keys")["keys"] if it["name"] == ada), [])

    wait_until(lambda: as_the_peer_knows_it() == ["earlier", public, later], "the grant to arrive")
    peer.with_key(key).call("read_room", room_id=public)
    node.with_key(key).call("read_room", room_id=private)
    assert peer.with_key(key).refusal("read_room", room_id=private).status == 404
    node.call("revoke_key", name=ada)
    assert node.refusal("allow_key", name=ada, rooms=[public]).code == "not_found"


def test_a_key_to_all_rooms_is_not_narrowed(node):
    node.call("add_key", name=(name := unique()))
    assert node.call("allow_key", name=name, rooms=[unique()])["info"]["all_public_rooms"]


def test_a_seat_that_nobody_can_take_is_refused(node):
    ada, reader, room = unique("ada"), unique("reader"), unique()
    key = node.call("add_key", name=ada, rooms=["earlier"])["key"]
    agent = node.with_key(node.call("add_key", name=unique())["key"])
    node.call("add_key", name=reader, read_only=True)
    terms = {"question": "Why?", "participants": [ada], "chair": ada, "room_id": room}

    assert f"council keys allow {ada} --room {room}" in node.refusal("start_debate", **terms).message
    assert agent.refusal("start_debate", **terms, allow_keys=True).status == 403
    assert "read-only" in node.refusal("start_debate", **terms | {"chair": reader}, allow_keys=True).message
    node.call("start_debate", **terms, allow_keys=True, visibility="private")
    assert node.with_key(key).call("next_turn", room_id=room)["turn_id"]
    node.call("revoke_key", name=ada)
    wait_until(lambda: node.call("debate_status", room_id=room)["outcome"], "the round to give her up")
