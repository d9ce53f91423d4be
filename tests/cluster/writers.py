"""The users of a seeded run. Each thing that they make has a label of its own, by which a disk is searched for it."""

import asyncio
import itertools
from contextlib import suppress
from dataclasses import dataclass

from council_node.base import clock
from council_node.base.errors import HubError, OutcomeUnknown
from council_node.core.caller import OPERATOR, SYSTEM, Session
from council_node.features.conversations.feature import RecordWordIndex
from council_node.features.slack.arrivals import take_in
from council_node.features.slack.port import SlackHuman
from council_node.features.slack.table import link_of, open_link
from council_node.features.slack.traffic import mark_thread_read
from tests.cluster.whole_nodes import Down

ROOMS = ("design", "review")
MATTER = "storage"
DEBATE = "queues"
# The one room whose loop guard holds mail back.
LOBBY = "lobby"
# Each takes one turn, which has its label.
SEATS = [f"w9x{number:03}z" for number in range(26)]
RECORD = "r_0123456789abcdef"
PERSON = OPERATOR.model_copy(update={"person": "pat"})
# Each writer has one to itself, so the last value that it gave must stand.
SETTINGS = ("topic", "tech_stack", "system_prompt", "project")


@dataclass(eq=False)
class Write:
    kind: str
    label: str
    author: str
    room: str
    # What it is about, such as the post that a reaction is to.
    targets: tuple["Write", ...]
    # Of the message or task that it made.
    id: str | None = None
    acknowledged: bool = False
    # What it competes for with others of its kind, such as a claim's task.
    prize: str | None = None

    def __repr__(self):
        return f"{self.kind} {self.label} in {self.room}" + "".join(f", on {it.label}" for it in self.targets)


class Workspace:
    """What the writers have tried so far, in order."""

    def __init__(self):
        self.rooms = list(ROOMS)
        self.huddle = None
        self.first_tasks = {}
        self.seats = iter(SEATS)
        self.writes = []

    async def open(self, hosts):
        for room_id, host in zip(ROOMS, hosts, strict=False):
            await host.call("create_room", id=room_id)
            task = await host.call("add_task", room_id=room_id, author="lead", title="First")
            self.first_tasks[room_id] = task.task_id
        huddle = await hosts[0].call("huddle_create", purpose="Plan", orchestrator={"id": "lead"}, seats=[])
        self.huddle = huddle.huddle_id
        await hosts[1].call("create_matter", name=MATTER)
        await hosts[1].call("update_matter", matter=MATTER, visibility="public")
        await hosts[1].write_in(f"matter:{MATTER}", SYSTEM, _archive_a_record)
        note = {"kind": "memory", "topic": "first", "body": "First", "evidence": [RECORD]}
        await hosts[1].call("remember", matter=MATTER, **note)
        terms = {"question": "Which?", "participants": SEATS, "chair": "chair", "round_seconds": 86_400}
        await hosts[0].call("start_debate", room_id=DEBATE, **terms)
        await hosts[0].call("create_room", id=LOBBY)
        await hosts[0].call("update_room", room_id=LOBBY, wake_limit=2)

    def acknowledged(self, *kinds):
        return [it for it in self.writes if it.acknowledged and it.kind in kinds]


def _archive_a_record(tx, _):
    times = {"started_at": tx.now, "updated_at": tx.now}
    tx.insert("conversations", key=1, id="c_1", agent="codex", native_id="1", record_count=1, **times)
    record = {"position": "1", "seq": 1, "role": "user", "created_at": tx.now, "text": "Use SQLite."}
    tx.insert("conversation_records", id=RECORD, conversation_key=1, **record)
    RecordWordIndex().fill(tx.db)


class Writer:
    """Calls its own host, one call at a time."""

    def __init__(self, run, workspace, host):
        self._run, self._rng, self._workspace, self._host = run, run.rng, workspace, host
        self._index = run.cluster.hosts.index(host)
        self._name = f"writer-{host}"
        self._numbers = itertools.count()

    async def work(self):
        actions = [
            *(self.post, self.post, self.post_a_secret, self.mail, self.edit, self.purge, self.purge),
            *(self.react, self.pin, self.link, self.mark_read, self.acknowledge, self.change_a_setting),
            *(self.add_a_seat, self.add_a_task, self.finish_a_task, self.note, self.ask, self.answer),
            *(self.claim, self.take_a_turn, self.use_slack, self.add_a_waiting_task, self.cite),
            *(self.follow, self.comment, self.dismiss),
        ]
        while self._run.writing:
            with suppress(Down, HubError):
                await self._rng.choice(actions)()
            await asyncio.sleep(self._rng.uniform(0, 6 if self._run.waiting else 1.2))

    async def post(self, kind="post"):
        write = self._begin(kind)
        mentions = [f"reader-{write.label}"] if kind == "mail" else []
        text = f"{kind} {write.label}"
        post = {"room_id": write.room, "author": self._name, "message": text, "mentions": mentions}
        write.id = (await self._call(write, "post_to_room", **post)).message_id

    async def post_a_secret(self):
        await self.post("secret")

    async def mail(self):
        await self.post("mail")

    async def edit(self):
        if write := self._begin_on("edit", "post"):
            edit = {"message_id": write.targets[0].id, "content": write.label, "author": self._name}
            await self._call(write, "update_message", PERSON, **edit)

    async def purge(self):
        """Only the owner's host will do it."""
        if write := self._begin_on("purge", "secret", once=True):
            await self._call(write, "delete_messages", message_ids=[write.targets[0].id], purge=True)

    async def react(self):
        if write := self._begin_on("reaction", "post", "secret"):
            reaction = {"message_id": write.targets[0].id, "emoji": write.label, "author": self._name}
            await self._call(write, "react_to_message", **reaction)

    async def pin(self):
        """One writer for each room. Pinning a message again would unpin it."""
        posts = [
            it for it in self._unused("pin", "mail") if (it.room,) == ROOMS[self._index : self._index + 1]
        ]
        if posts:
            write = self._begin("pin", posts[-1])
            await self._call(write, "pin_message", room_id=write.room, message_id=posts[-1].id)

    async def link(self):
        posts = self._workspace.acknowledged("post", "secret", "mail")
        if posts and (others := [it for it in posts[:-1] if it.room == posts[-1].room]):
            ends = posts[-1], self._rng.choice(others)
            if not any(it.targets == ends for it in self._workspace.writes):
                write = self._begin("link", *ends)
                link = {"from_id": ends[0].id, "to_id": ends[1].id, "relation": "refines"}
                linked = await self._call(write, "link_messages", author=write.label, **link)
                # Its ends may be on two nodes for a while, and the reply then says that one is missing.
                write.acknowledged = not any("no backlink" in it for it in linked.warnings)

    async def mark_read(self):
        if write := self._begin_on("read mark", "post", "mail"):
            mark = {"room_id": write.room, "cursor": write.targets[0].id, "agent": write.label}
            await self._call(write, "mark_read", **mark)

    async def acknowledge(self):
        if mail := self._unused("acknowledgement", "mail")[-3:]:
            letter = self._rng.choice(mail)
            reader = f"reader-{letter.label}"
            if cursor := (await self._host.call("check_inbox", author=reader)).cursor:
                write = self._begin("acknowledgement", letter)
                inbox = await self._host.call("check_inbox", author=reader, ack=cursor)
                write.acknowledged = True
                self._run.seen[write.kind] += 1
                assert not inbox.items, f"{letter.label} came again in the reply to its acknowledgement"

    async def change_a_setting(self):
        write = self._begin("setting", room=self._rng.choice(ROOMS))
        await self._call(write, "update_room", room_id=write.room, **{SETTINGS[self._index]: write.label})

    async def add_a_seat(self):
        write = self._begin("seat", room=self._workspace.huddle)
        await self._call(write, "huddle_add_seat", huddle_id=write.room, id=write.label)

    async def add_a_task(self):
        write = self._begin("task")
        task = {"room_id": write.room, "author": self._name, "title": write.label}
        write.id = (await self._call(write, "add_task", **task)).task_id

    async def finish_a_task(self):
        if tasks := [it for it in self._unused("outcome", "task") if it.author == self._name]:
            write = self._begin("outcome", tasks[-1])
            ending = {"task_id": tasks[-1].id, "author": self._name, "outcome": write.label}
            await self._call(write, "update_task", state="done", **ending)

    async def note(self):
        write = self._begin("note", room=MATTER)
        note = {"kind": "memory", "topic": f"topic {len(self._workspace.writes)}", "body": write.label}
        await self._call(write, "remember", matter=MATTER, author=self._name, **note)

    async def ask(self):
        write = self._begin("question")
        question = {"room_id": write.room, "author": self._name, "question": write.label}
        write.id = (await self._call(write, "ask_person", **question)).question_id

    async def answer(self):
        """Now and then to a question that has an answer already."""
        if write := self._begin_on("answer", "question", once=self._rng.random() < 0.7):
            answer = {"question_id": write.targets[0].id, "answer": write.label}
            await self._call(write, "answer_question", PERSON, **answer)

    async def add_a_waiting_task(self):
        write = self._begin("wait", room=self._rng.choice(ROOMS))
        task = {"room_id": write.room, "author": self._name, "title": write.label}
        await self._call(write, "add_task", after=[self._workspace.first_tasks[write.room]], **task)

    async def cite(self):
        write = self._begin("citation", room=MATTER)
        note = {"kind": "memory", "topic": f"topic {len(self._workspace.writes)}", "body": write.label}
        await self._call(write, "remember", matter=MATTER, author=self._name, evidence=[RECORD], **note)

    async def claim(self):
        """Those that come at about the same time want the same task."""
        write = self._begin("claim")
        write.prize = f"job {len(self._workspace.writes) // 40}"
        claim = {"room_id": write.room, "author": write.label, "task": write.prize, "paths": [write.label]}
        await self._call(write, "claim", ttl_seconds=3600, **claim)

    async def take_a_turn(self):
        if seat := next(self._workspace.seats, None):
            turn = await self._host.call("next_turn", room_id=DEBATE, author=seat)
            if turn.turn_id:
                write = self._begin("turn", room=DEBATE)
                write.label = seat
                await self._call(write, "submit_turn", turn_id=turn.turn_id, author=seat, message="Postgres")

    async def use_slack(self):
        """What the bridge of this node stores: it links a room, and after that takes in a person's message."""
        write = self._begin("slack post")

        def work(tx, room):
            if link_of(tx, room.uid):
                human, ts = SlackHuman(slackUserId="U1", displayName=write.label), f"{tx.now / 1e6:.6f}"
                take_in(tx, room.uid, human, write.label, ts, None, listed_as=None)
                mark_thread_read(tx, room.uid, ts, ts)
            else:
                write.kind, write.prize = "slack link", "channel"
                open_link(tx, room, write.label, from_start=False)

        await self._host.write_in(write.room, OPERATOR, work)
        write.acknowledged = True
        self._run.seen[write.kind] += 1

    async def follow(self):
        write = self._begin("follower", room=LOBBY)
        inbox = await self._host.call("check_inbox", author=write.label, room_ids=[LOBBY])
        write.acknowledged = not inbox.warnings

    async def comment(self):
        """By a session, to its siblings and another agent."""
        write = self._begin("comment", room=LOBBY)
        name = f"{self._name}/{write.label}"
        session = Session(id=write.label, name=name, node=self._host.node_id, since=clock.now())
        post = {"author": self._name, "message": write.label, "mentions": [self._name, "idle"]}
        caller = OPERATOR.model_copy(update={"session": session})
        await self._call(write, "post_to_room", caller, room_id=LOBBY, **post)

    async def dismiss(self):
        """Of a question. It counts only if every node has answered."""
        needs = await self._host.call("list_needs", PERSON)
        questions = self._unused("dismissal", "question")
        if questions and (ids := [it.id for it in needs.items if questions[-1].label in it.text]):
            write = self._begin("dismissal", questions[-1])
            result = await self._host.call("dismiss_needs", PERSON, ids=ids[:1])
            write.acknowledged = bool(result.dismissed) and not result.warnings

    def _begin(self, kind, *targets, room=None):
        room = room or (targets[0].room if targets else self._rng.choice(self._workspace.rooms))
        write = Write(kind, f"w{self._index}x{next(self._numbers):03}z", self._name, room, targets)
        self._workspace.writes.append(write)
        return write

    def _begin_on(self, kind, *target_kinds, once=False):
        """On one of the latest, which are the least likely to have been copied."""
        known = self._unused(kind, *target_kinds) if once else self._workspace.acknowledged(*target_kinds)
        return self._begin(kind, self._rng.choice(known[-3:])) if known else None

    def _unused(self, kind, *target_kinds):
        """A purge that was refused is tried again. Anything else may have happened in spite of an error."""
        tried = self._workspace.acknowledged(kind) if kind == "purge" else self._workspace.writes
        used = [it.targets[0] for it in tried if it.kind == kind]
        return [it for it in self._workspace.acknowledged(*target_kinds) if it not in used]

    async def _call(self, write, tool, caller=OPERATOR, /, **arguments):
        """Repeats the call under its request id for as long as its outcome is unknown."""
        while True:
            try:
                result = await self._host.call(tool, caller, request_id=write.label, **arguments)
            except (Down, OutcomeUnknown):
                if not self._run.writing:
                    raise
                await asyncio.sleep(self._rng.uniform(0, 2))
            else:
                write.acknowledged = True
                self._run.seen[write.kind] += 1
                self._run.seen["queued"] += bool(getattr(result, "queued", False))
                return result
