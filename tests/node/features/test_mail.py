"""Mail for sessions, in one process and on a real database."""

from contextlib import closing
from dataclasses import dataclass, field
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from council_node.base import clock
from council_node.core.caller import OPERATOR, SYSTEM
from council_node.features.inbox import offers
from council_node.features.inbox.model import PAGE_ITEMS
from council_node.features.sessions.members import delivered_to
from council_node.features.sessions.rosters import Liveness
from council_node.replication.outbox.table import send_back
from council_node.rooms.pending import QueuedPost
from tests.support.in_process import HEADLESS, Hub
from tests.support.nodes import unique

SESSIONS = st.sampled_from(["a", "b", "c", HEADLESS])
ROOMS = st.sampled_from([0, 1])


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with closing(Hub(tmp_path_factory.mktemp("mail"))) as made:
        yield made


@dataclass
class Mail:
    room: int
    sender: str | None
    # The sessions that must be shown it. While there are none, any one interactive session may be.
    unread_by: set[str]
    acknowledged_by: set[str | None] = field(default_factory=set)

    def is_open_to(self, session):
        taken = self.unread_by or self.acknowledged_by - {None}
        return not taken and session not in (self.sender, HEADLESS)


class Team(RuleBasedStateMachine):
    """One agent's sessions in two rooms, and a person who writes to them."""

    def __init__(self, hub):
        super().__init__()
        self.hub, self.agent, self.rooms = hub, unique("codex"), [unique(), unique()]
        self.live, self.joined = set(), [set(), set()]
        self.mail, self.posts, self.last_reply = {}, [], {}
        for room in self.rooms:
            hub.call("create_room", id=room)
        self.say("a", 0)

    def call(self, tool, session, **arguments):
        self.live |= {session} - {None}
        return self.hub.call(tool, session, author=self.agent, **arguments)

    def post(self, sender, room, text, **more):
        arguments = {"room_id": self.rooms[room], "message": text, **more}
        if sender is None:
            return self.hub.call("post_to_room", author="dana", **arguments).message_id
        self.joined[room].add(sender)
        return self.call("post_to_room", sender, **arguments).message_id

    def other_recipients(self, room, sender):
        return (self.joined[room] & self.live) - {sender, HEADLESS}

    def expect(self, id, room, sender, meant):
        if meant != sender:
            self.mail[id] = Mail(room, sender, {meant} & self.live or self.other_recipients(room, sender))

    @initialize(sessions=st.lists(SESSIONS, min_size=1, unique=True))
    def gather(self, sessions):
        for session in sessions:
            self.say(session, 0)

    @rule(session=SESSIONS, room=ROOMS)
    def say(self, session, room):
        self.posts.append((self.post(session, room, "Hello."), session))

    @precondition(lambda self: len(self.mail) < PAGE_ITEMS)
    @rule(sender=st.none() | SESSIONS, room=ROOMS)
    def mention_the_agent(self, sender, room):
        id = self.post(sender, room, f"@{self.agent} Look.")
        self.mail[id] = Mail(room, sender, (self.joined[room] & self.live) - {sender})

    @precondition(lambda self: len(self.mail) < PAGE_ITEMS)
    @rule(sender=st.none() | SESSIONS, room=ROOMS, meant=SESSIONS)
    def mention_a_session(self, sender, room, meant):
        self.expect(self.post(sender, room, f"@{self.agent}/{meant} Look."), room, sender, meant)

    @precondition(lambda self: len(self.mail) < PAGE_ITEMS)
    @rule(sender=st.none() | SESSIONS, room=ROOMS, data=st.data())
    def reply(self, sender, room, data):
        parent, meant = data.draw(st.sampled_from(self.posts))
        self.expect(self.post(sender, room, "Yes.", reply_to=parent), room, sender, meant)

    @rule(session=SESSIONS, peek=st.booleans(), later=st.booleans())
    def check(self, session, peek, later):
        """`later` is after any offer to another session has run out."""
        peek = peek and session in self.live
        with patch.object(offers, "EXCLUSIVE_FOR", 0 if later else clock.HOUR):
            inbox = self.call("check_inbox", session, peek=peek)
        shown = {item.id for item in inbox.items}
        own = {id for id, it in self.mail.items() if session in it.unread_by}
        open_to_it = {id for id, it in self.mail.items() if it.is_open_to(session)}
        assert own <= shown <= own | open_to_it
        assert inbox.total == len(shown)
        if later:
            assert shown >= {id for id in open_to_it if not self.mail[id].acknowledged_by}
        if not peek:
            self.last_reply[session] = inbox
            for id in shown:
                self.mail[id].unread_by.add(session)

    @precondition(lambda self: self.last_reply)
    @rule(data=st.data())
    def acknowledge_any(self, data):
        self.acknowledge(data.draw(st.sampled_from(sorted(self.last_reply))))

    def acknowledge(self, session):
        inbox = self.last_reply[session]
        with patch.object(offers, "EXCLUSIVE_FOR", clock.HOUR):
            self.call("check_inbox", session, ack=inbox.cursor or None, peek=True)
        for item in inbox.items:
            self.mail[item.id].unread_by.discard(session)
            self.mail[item.id].acknowledged_by.add(session)

    @rule(acknowledges=st.booleans())
    def check_with_no_session(self, acknowledges):
        inbox = self.call("check_inbox", None)
        assert {it.id for it in inbox.items} == {id for id, it in self.mail.items() if not it.acknowledged_by}
        if acknowledges and inbox.items:
            self.call("check_inbox", None, ack=inbox.cursor)
            for item in inbox.items:
                self.mail[item.id].acknowledged_by.add(None)

    @rule(session=SESSIONS)
    def end(self, session):
        self.call("end_session", session)
        self.live.remove(session)
        self.last_reply.pop(session, None)
        for mail in self.mail.values():
            if session in mail.unread_by:
                mail.unread_by.remove(session)
                if not (mail.unread_by or mail.acknowledged_by):
                    mail.unread_by = self.other_recipients(mail.room, mail.sender)

    @rule()
    def restart(self):
        self.hub.restart()

    def teardown(self):
        for session in [*sorted(self.live), "newcomer"]:
            self.check(session, peek=False, later=True)
            self.acknowledge(session)
        assert all(it.acknowledged_by and not it.unread_by for it in self.mail.values())


def test_each_message_reaches_a_session_that_it_was_meant_for_and_no_other(hub):
    run_state_machine_as_test(lambda: Team(hub), settings=settings(max_examples=15, stateful_step_count=30))


@pytest.fixture
def team(hub):
    return Team(hub)


def texts(team, session, **arguments):
    return [item.text for item in team.call("check_inbox", session, **arguments).items]


def test_mail_that_one_session_does_not_pick_up_wakes_another(hub, team):
    team.post(None, 1, "Anyone?", mentions=[team.agent])
    first = team.call("check_inbox", "a", peek=True)
    assert (first.count, texts(team, "b", peek=True)) == (1, [])

    with patch.object(offers, "EXCLUSIVE_FOR", clock.SECOND // 2):
        assert texts(team, "b", peek=True, wait_seconds=30) == ["Anyone?"]
        assert texts(team, "a", peek=True, since=first.newest) == []
        assert [texts(team, session) for session in "bac"] == [["Anyone?"], [], []]


def test_a_sessions_mail_follows_edits_retractions_moves_and_purges(hub, team):
    team.say("b", 0)
    id = team.post(None, 0, f"@{team.agent}/a One")
    id = hub.call("update_message", message_id=id, content=f"Two @{team.agent}/b").message_id
    assert texts(team, "a") == texts(team, "b") == [f"Two @{team.agent}/b"]
    holders = hub.run(hub.node.read(SYSTEM, lambda tx: delivered_to(tx, id)))
    assert [it.name for it in holders] == [f"{team.agent}/a", f"{team.agent}/b"]

    hub.call("delete_messages", message_ids=[id])
    assert texts(team, "a") == []
    hub.call("delete_messages", message_ids=[id], restore=True)
    hub.call("move_messages", message_ids=[id], target_room_id=team.rooms[1])
    for session in "ab":
        assert texts(team, "c") == []
        team.call("end_session", session)
    assert len(texts(team, "c")) == 1

    hub.call("delete_messages", message_ids=[id], purge=True)
    left = "SELECT count(*) FROM session_deliveries WHERE agent = ?"
    assert hub.run(hub.node.read(SYSTEM, lambda tx: tx.value(left, (team.agent,)))) == 0


def test_an_edit_from_outside_leaves_a_post_with_its_session(hub, team):
    team.say("b", 0)
    edited = hub.call("update_message", message_id=team.posts[0][0], content="Corrected.").message_id
    team.post(None, 0, "Thanks.", reply_to=edited)

    assert (texts(team, "a"), texts(team, "b")) == (["Thanks."], [])


def test_a_returned_post_waits_for_its_session_and_then_for_another(hub, team):
    known = hub.run(hub.node.read(SYSTEM, lambda tx: Liveness(tx, team.agent)))
    caller = OPERATOR.model_copy(update={"session": known.named(f"{team.agent}/a")}).model_dump_json()
    blank = QueuedPost(*[""] * len(QueuedPost._fields))._replace(author=team.agent, caller=caller)

    def comes_back(text):
        post = blank._replace(message_id=unique(), text=text)
        hub.run(hub.node.write(SYSTEM, lambda tx: send_back(tx, post, "The room is gone.")))

    comes_back("First")
    assert texts(team, None, ack=team.call("check_inbox", None).cursor) == []
    comes_back("Second")
    assert (texts(team, "b"), texts(team, "a")) == ([], ["First", "Second"])

    team.call("end_session", "a")
    assert [texts(team, session) for session in (HEADLESS, "b", "c")] == [[], ["Second"], []]
    assert texts(team, "b", ack=team.call("check_inbox", "b").cursor) == texts(team, None) == []
