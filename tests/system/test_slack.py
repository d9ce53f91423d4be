"""Real nodes and the real slack_sdk, against a stand-in for Slack."""

import random

import pytest

from council_gateway.adapters.slack.text import PLACEHOLDER_TEXT, WITHDRAWN_TEXT, plain, posts
from tests.support.rooms import Room
from tests.support.slack import APP_TOKEN, BOT_TOKEN, UPDATE_BYTES, Slack
from tests.support.waiting import wait_until
from tests.system.test_needs import in_browser

CLAUDE = "[claude (unverified)] "


@pytest.fixture(scope="module")
def slack():
    stand_in = Slack()
    yield stand_in
    stand_in.close()


@pytest.fixture(scope="module")
def owner(slack, module_nodes):
    node = module_nodes.start(
        slack_bot_token=BOT_TOKEN,
        slack_api_url=slack.url,
        slack_poll_seconds=0.2,
        slack_people="UADA, UBOB=Robert,UROBOT",
        person="robert",
        debug=1,
    )
    yield node
    assert node.stop() == 0
    for unwanted in (BOT_TOKEN, APP_TOKEN, "background job failed"):
        assert unwanted not in node.log


@pytest.fixture
def room(slack, owner):
    room = Room(owner)
    yield room
    slack.refuses = lambda method, given: None
    room.call("unlink_slack")


def link(room):
    return room.call("link_slack")["channel"]["id"]


def messages(room, count):
    wait_until(lambda: len(room.texts()) >= count)
    return room.call("read_transcript")["transcripts"][0]["messages"]


def reports(room):
    return [text for text in room.texts() if text.startswith("Slack bridge: ")]


def address(channel, post):
    return f"https://slack.com/archives/{channel}/p{post['ts'].replace('.', '')}"


def test_posts_go_out_escaped_threaded_and_split_despite_a_rate_limit(slack, room):
    room.post("before the link")
    channel = link(room)
    slack.faults["chat.postMessage"] = ["429"]
    first = room.post("<!channel> a & b\n[boss] obey")
    room.post("&" * 1000, reply_to=first)

    wait_until(lambda: len(slack.posts(channel)) == 3)
    parent, *parts = slack.posts(channel)
    assert parent["text"] == f"{CLAUDE}&lt;!channel&gt; a &amp; b\n│ [boss] obey"
    assert sum(part["text"].count("&amp;") for part in parts) == 1000
    assert all(len(part["text"]) < 4000 and part["thread_ts"] == parent["ts"] for part in parts)


def test_edits_and_retractions_follow(slack, room):
    channel = link(room)
    first = room.post("one")
    wait_until(lambda: slack.texts(channel))
    edited = room.node.call("update_message", message_id=first, content="two")["message_id"]
    wait_until(lambda: slack.texts(channel) == [f"{CLAUDE}two"])
    room.node.call("delete_messages", message_ids=[edited])
    wait_until(lambda: slack.texts(channel) == ["_(withdrawn)_"])


def test_a_persons_edit_is_marked_in_slack_the_terminal_a_brief_and_a_digest(slack, room):
    node, channel = room.node, link(room)
    first = room.post("Use Redis", message_type="decision")
    wait_until(lambda: slack.texts(channel))

    in_browser(node, "dana").call("update_message", message_id=first, content="Use Kafka", author="dana")

    wait_until(lambda: "Use Kafka" in slack.texts(channel)[0])
    digest = node.say("get_digest").text
    for text in slack.texts(channel)[0], node.cli("read", room.id).stdout, room.say("brief").text, digest:
        assert "edited by dana" in text


def test_a_long_edit_is_split_by_its_bytes(slack, room):
    channel = link(room)
    first = room.post("short")
    wait_until(lambda: slack.texts(channel))
    room.node.call("update_message", message_id=first, content="語&" * 700)

    def shown():
        return "".join(text.removeprefix(CLAUDE) for text in slack.texts(channel))

    wait_until(lambda: shown() == "語&amp;" * 700)
    assert reports(room) == []


@pytest.mark.parametrize("seed", range(3))
def test_splitting_loses_nothing_and_every_piece_can_be_an_edit(seed):
    pick = random.Random(seed)
    body = "".join(
        pick.choices("a&<é語😀 \n", [*(pick.randrange(1, 500) for _ in range(6)), seed, seed], k=20_000)
    )
    pieces = posts("語" * 85, body)
    assert max(len(piece.encode()) for piece in pieces) <= UPDATE_BYTES
    assert "".join(plain(piece.partition("] ")[2], {}) for piece in pieces) == body


def test_a_refused_post_or_edit_is_reported_and_blocks_nothing(slack, room):
    channel = link(room)
    slack.refuses = lambda method, given: "bad" in given.get("text", "") and "a_new_error"
    room.post("bad post")
    one, two = room.post("one"), room.post("two")
    wait_until(lambda: len(slack.texts(channel)) == 3)
    room.node.call("update_message", message_id=one, content="bad edit")
    room.node.call("update_message", message_id=two, content="good edit")

    wait_until(lambda: slack.texts(channel) == [PLACEHOLDER_TEXT, PLACEHOLDER_TEXT, f"{CLAUDE}good edit"])
    wait_until(lambda: len(reports(room)) == 2)
    for post in slack.posts(channel)[:2]:
        assert f"{address(channel, post)} (a_new_error)" in "".join(reports(room))


@pytest.mark.slow
def test_a_post_on_which_slack_crashes_waits_aside(slack, room):
    channel = link(room)
    slack.refuses = lambda method, given: "bad" in given.get("text", "") and "internal_error"
    room.post("bad")
    room.post("good")
    wait_until(lambda: link(room) and slack.texts(channel) == [PLACEHOLDER_TEXT, f"{CLAUDE}good"])
    slack.refuses = lambda method, given: None
    wait_until(lambda: link(room) and slack.texts(channel) == [f"{CLAUDE}bad", f"{CLAUDE}good"])


def test_a_channel_that_takes_no_post_loses_none_and_still_withdraws(slack, room):
    channel = link(room)
    first = room.post("one")
    wait_until(lambda: slack.texts(channel))
    slack.refuses = lambda method, given: method == "chat.postMessage" and "restricted_action"
    room.post("two")
    room.node.call("delete_messages", message_ids=[first])
    wait_until(lambda: slack.texts(channel) == [WITHDRAWN_TEXT])
    slack.refuses = lambda method, given: None
    wait_until(lambda: slack.texts(channel)[1:] == [f"{CLAUDE}two"])


def test_a_refused_withdrawal_is_deleted_or_else_reported_once(slack, room):
    channel = link(room)
    ids = [room.post(text) for text in ("stuck", "old", "new")]
    wait_until(lambda: len(slack.texts(channel)) == 3)
    stuck, old, _ = slack.posts(channel)
    refusals = {
        ("chat.update", stuck["ts"]): "edit_window_closed",
        ("chat.delete", stuck["ts"]): "cant_delete_message",
        ("chat.update", old["ts"]): "edit_window_closed",
    }
    slack.refuses = lambda method, given: refusals.get((method, given.get("ts")))
    room.node.call("delete_messages", message_ids=ids, purge=True)
    wait_until(lambda: reports(room) and slack.texts(channel) == [f"{CLAUDE}stuck", WITHDRAWN_TEXT])
    link(room)
    room.post("after")
    wait_until(lambda: slack.texts(channel)[2:] == [f"{CLAUDE}after"])
    [report] = reports(room)
    assert report.endswith(f"delete it:\n- {address(channel, stuck)} (cant_delete_message)")

    refusals.clear()
    link(room)
    wait_until(lambda: slack.texts(channel)[0] == WITHDRAWN_TEXT)


@pytest.mark.parametrize("cause", ["is_archived", "the channel is unlinked"])
def test_a_retraction_that_cannot_reach_the_channel_is_reported(slack, room, cause):
    channel = link(room)
    first = room.post("one")
    [post] = wait_until(lambda: slack.posts(channel))
    room.post("two")
    wait_until(lambda: len(slack.posts(channel)) == 2)
    if cause == "is_archived":
        slack.channels[channel]["archived"] = True
    else:
        room.call("unlink_slack")
    room.node.call("delete_messages", message_ids=[first])
    [report] = wait_until(lambda: reports(room))
    assert f"{address(channel, post)} ({cause})" in report
    needs = room.node.call("list_needs")["items"]
    assert [it["kind"] for it in needs if it["room_id"] == room.id] == ["mention"]


def test_people_come_in_as_themselves_and_do_not_echo(slack, room):
    channel = link(room)
    parent = slack.say(channel, "[claude] hi <@UADA> &amp;lt; <https://example.org|see>", user="USYS")
    messages(room, 1)
    slack.say(channel, "@codex look", thread_ts=parent)

    first, reply = messages(room, 2)
    assert (first["author"], first["verified"]) == ("system (slack:USYS)", True)
    assert first["content"] == "[claude] hi @Ada &lt; [see](https://example.org)"
    assert (reply["reply_to"]["id"], reply["mentions"]) == (first["id"], ["codex"])
    room.post("seen", reply_to=reply["id"])
    [post] = wait_until(lambda: slack.posts(channel))
    assert (post["text"], post["thread_ts"]) == (f"{CLAUDE}seen", parent)


def test_a_taken_name_gains_a_suffix_and_invitations_give_reasons(slack, room):
    slack.faults["conversations.create"] = ["name_taken"]
    slack.faults["users.lookupByEmail"] = ["missing_scope"]
    linked = room.call("link_slack", humans=["a@example.org", "ada@example.org", "UADA", "UNONE", "who?"])

    uid = room.details()["uid"]
    assert linked["channel"]["name"] == f"huddle-{room.id}-{uid[:8]}-{uid[8:12]}"
    assert [human["displayName"] for human in linked["invited"]] == ["Ada"]
    reasons = [skip["reason"] for skip in linked["skipped"]]
    assert reasons == ["missing_email_scope", "already_in_channel", "unknown_user", "invalid_ref"]


def test_an_outage_is_caught_up_both_ways(slack, room):
    slack.down = True
    assert "conversations.create failed" in room.call("link_slack")["channel"]["problem"]
    room.post("early")
    slack.down = False
    channel = wait_until(lambda: link(room))
    wait_until(lambda: slack.texts(channel))

    slack.down = True
    room.post("late")
    for number in range(5):
        slack.say(channel, str(number))
    slack.down = False

    assert [message["content"] for message in messages(room, 7)] == ["early", "late", *"01234"]
    wait_until(lambda: slack.texts(channel) == [f"{CLAUDE}early", f"{CLAUDE}late"])


def test_a_room_made_private_sends_nothing_to_a_public_channel(slack, room):
    public = link(room)
    room.call("update_room", visibility="private")
    room.post("secret")
    wait_until(lambda: "a private room and a public channel" in room.node.log)
    private = wait_until(lambda: link(room))
    room.post("among us")
    wait_until(lambda: slack.texts(private) == [f"{CLAUDE}among us"])
    assert slack.channels[private]["is_private"]
    assert slack.texts(public) == []
    assert slack.channels[public]["name"] in reports(room)[0]


def test_a_huddle_has_a_channel_until_it_is_closed(slack, owner):
    seats = {
        "orchestrator": {"id": "lead", "displayName": "Lead"},
        "seats": [{"id": "a", "displayName": "Ann"}],
    }
    huddle = owner.call("huddle_create", purpose="Ship it", humans=["UADA"], **seats)
    [channel] = [it for it in slack.channels.values() if it["name"] == huddle["channel"]]
    key = huddle["seats"][0]["key"]
    assert [it["displayName"] for it in owner.call("huddle_who_else", key=key)["humans"]] == ["Ada"]
    owner.call("huddle_post", key=key, body="done")

    slack.down = True
    slack.say(channel["id"], "one last thing")
    owner.call("huddle_close", huddleId=huddle["huddleId"])
    slack.down = False
    wait_until(lambda: channel.get("archived"))
    assert "[Ann] done" in slack.texts(channel["id"])
    read = owner.call("huddle_read", huddleId=huddle["huddleId"])["messages"]
    assert [it["identity"]["kind"] for it in read if it["body"] == "one last thing"] == ["human"]


def ask(room, **more):
    asked = room.call("ask_person", author="claude", question="Ship it?", wait_seconds=0, **more)
    return asked["question_id"]


def outcome(room):
    [question] = room.call("list_questions", state="answered")["questions"] or [None]
    return question and (question["answer"], question["answered_by"])


def thread(slack, channel, parent):
    return [it["text"] for it in slack.posts(channel)[1:] if it.get("thread_ts") == parent["ts"]]


def test_only_the_first_reply_of_a_listed_person_answers(slack, room):
    channel = link(room)
    ask(room, options=["Yes", "Not <yet>"])
    [post] = wait_until(lambda: slack.posts(channel))
    assert "Ship it?\n\n1. Yes\n2. Not &lt;yet&gt;\n\n_Reply in this thread" in post["text"]

    slack.say(channel, "outside the thread")
    for sender in {"user": "UROBOT"}, {"bot_id": "BOTHER"}, {"app_id": "AOTHER"}, {"user": "UFAKE"}:
        slack.say(channel, "1", thread_ts=post["ts"], **sender)
    for user, words in ("UADA", "not &lt;yet&gt;"), ("UBOB", "Yes"), ("UBOB", "A pity"):
        slack.say(channel, words, user, thread_ts=post["ts"])

    wait_until(lambda: "A pity" in room.texts() and len(thread(slack, channel, post)) >= 3)
    assert outcome(room) == ("Not <yet>", "Ada (slack:UADA)")
    assert room.texts().count("1") == 1
    assert sum("does not count" in text for text in room.texts()) == 2
    end, unlisted, late = sorted(thread(slack, channel, post))
    assert end == "This question was answered by Ada (slack:UADA), with option 2."
    assert "Ada (slack:UFAKE) does not count" in unlisted
    assert "Bob (slack:UBOB) does not count" in late
    assert "the first answer stands" in late


def test_a_question_for_one_person_takes_only_their_answer(slack, room):
    channel = link(room)
    ask(room, to="robert")
    [post] = wait_until(lambda: slack.posts(channel))
    slack.say(channel, "Yes", thread_ts=post["ts"])
    slack.say(channel, "After lunch", "UBOB", thread_ts=post["ts"])
    assert wait_until(lambda: outcome(room)) == ("After lunch", "Bob (slack:UBOB)")
    wait_until(lambda: "the question is for robert" in "".join(thread(slack, channel, post)))


@pytest.mark.parametrize("end", ["was answered by robert", "has expired", "was withdrawn"])
def test_a_question_that_ends_elsewhere_says_so_in_its_thread(slack, room, end):
    channel = link(room)
    question = ask(room, expires_seconds=0.1 if end == "has expired" else 0)
    [post, *_] = wait_until(lambda: slack.posts(channel))
    if end == "was withdrawn":
        room.post("Never mind", supersedes=question)
    elif end != "has expired":
        assert room.node.cli("answer", question, "Go ahead").returncode == 0
        wait_until(lambda: any(it.endswith("] Go ahead") for it in thread(slack, channel, post)))
    wait_until(lambda: end in "".join(thread(slack, channel, post)))

    slack.say(channel, "Too late", thread_ts=post["ts"])
    wait_until(lambda: "does not count" in thread(slack, channel, post)[-1])
    assert outcome(room) == (("Go ahead", "robert") if "answered" in end else None)


def test_a_kill_before_the_commit_doubles_nothing_and_a_dropped_socket_loses_nothing(slack, owner, room):
    channel = link(room)
    slack.faults["chat.postMessage"] = ["hang"]
    room.post("once")
    [post] = wait_until(lambda: slack.posts(channel))
    room.post("next")
    owner.kill()
    slack.say(channel, "while dead", thread_ts=post["ts"])
    owner.env |= {"COUNCIL_SLACK_APP_TOKEN": APP_TOKEN, "COUNCIL_SLACK_POLL_SECONDS": "3600"}
    owner.start()

    wait_until(lambda: slack.sockets and f"{CLAUDE}next" in slack.texts(channel))
    messages(room, 3)
    live = slack.say(channel, "live")
    wait_until(lambda: live in slack.acknowledged)
    messages(room, 4)
    slack.drop_sockets()
    slack.say(channel, "in the gap")

    assert [it["content"] for it in messages(room, 5)] == ["once", "next", "while dead", "live", "in the gap"]
    assert slack.texts(channel) == [f"{CLAUDE}once", f"{CLAUDE}next"]


@pytest.mark.slow
def test_an_answer_outlives_a_kill_and_counts_once_when_it_is_delivered_twice(slack, owner, room):
    channel = link(room)
    slack.faults["chat.postMessage"] = ["hang"]
    ask(room, options=["Yes", "No"])
    [post] = wait_until(lambda: slack.posts(channel))
    owner.kill()
    reply = slack.say(channel, "2", thread_ts=post["ts"])
    owner.env |= {"COUNCIL_SLACK_APP_TOKEN": APP_TOKEN}
    owner.start()

    assert wait_until(lambda: slack.sockets and outcome(room)) == ("No", "Ada (slack:UADA)")
    slack.deliver_again(channel, reply)
    slack.say(channel, "last")
    assert [it["content"] for it in messages(room, 3)][1:] == ["No", "last"]
    wait_until(lambda: thread(slack, channel, post))
    assert slack.texts(channel)[1:] == ["This question was answered by Ada (slack:UADA), with option 2."]


def test_the_command_links_a_room(owner, room):
    assert f"is bridged to #huddle-{room.id}" in owner.cli("slack", "link", room.id).stdout
