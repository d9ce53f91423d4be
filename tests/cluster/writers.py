"""The users of a seeded run. Each thing that they make has a label of its own, by which a disk is searched for it."""

import asyncio
import itertools
from contextlib import suppress
from dataclasses import dataclass

from council_node.base.errors import HubError, OutcomeUnknown
from council_node.core.caller import OPERATOR
from tests.cluster.whole_nodes import Down

ROOMS = ("design", "review")
MATTER = "storage"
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

    def __repr__(self):
        return f"{self.kind} {self.label} in {self.room}" + "".join(f", on {it.label}" for it in self.targets)


class Workspace:
    """What the writers have tried so far, in order."""

    def __init__(self):
        self.rooms = list(ROOMS)
        self.huddle = None
        self.writes = []

    async def open(self, hosts):
        for room_id, host in zip(ROOMS, hosts, strict=False):
            await host.call("create_room", id=room_id)
        huddle = await hosts[0].call("huddle_create", purpose="Plan", orchestrator={"id": "lead"}, seats=[])
        self.huddle = huddle.huddle_id
        await hosts[1].call("create_matter", name=MATTER)
        await hosts[1].call("update_matter", matter=MATTER, visibility="public")

    def acknowledged(self, *kinds):
        return [it for it in self.writes if it.acknowledged and it.kind in kinds]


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
