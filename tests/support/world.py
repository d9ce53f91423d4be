"""The sample world that every tool's examples are written about, built for real under names of its own."""

import re
import secrets
from functools import cached_property, partial

from council_node.app import catalog
from tests.support.archived import archived_on

ROOM, SECOND_ROOM, PROJECT = "api-auth-redesign", "billing-retries", "shop"
NOTEBOOK = "current-work"
DEBATE = "queue-choice"
ENDED_DEBATE = "cache-choice"
TURN = f"1-0-9c1e5f3a@{DEBATE}"
HUDDLE = "hud_3f2b8c1e-7a54-4d09-b6e2-91c05d7a4f38"
THOUGHT, REVIEW = "5f3a9c1e", "8b27d4f0"
LINK = "c41e7a52-9d03-4b6f-8e15-2a7f60d3b9c4"
CLAIM = "e7d1b6a0-52c8-4f3e-9a47-0c6b8d2f1e95"
TASK = "3c9e71b4"
QUESTION = "6d40a8e2"
MATTER, SECOND_MATTER = "Database migration", "Checkout rewrite"

_NAME = re.compile(rf"\b({ROOM}|{SECOND_ROOM}|{PROJECT}|{NOTEBOOK})(?![\w-])")
_HANDLE = re.compile(f"{THOUGHT}|{REVIEW}")
# A handle, a message id or a room's uid.
_ID = re.compile(r"\b([0-9a-f]{8})((?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8})?\b")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d(:\d\d(\.\d+)?)?Z?")


def examples():
    """Each declared example, as (test id, operation, arguments)."""
    return [
        (f"{name}-{number}", operation, example)
        for name, operation in catalog().tools.items()
        for number, example in enumerate(operation.tool.examples, 1)
    ]


def names_a_sample(example):
    """Whether an example names one of the sample rooms, matters or messages."""
    samples = (ROOM, SECOND_ROOM, DEBATE, ENDED_DEBATE, MATTER, THOUGHT, REVIEW, LINK, CLAIM, TASK, QUESTION)
    return any(sample in repr(example) for sample in samples)


def map_text(change, data):
    """JSON data with `change` applied to every string, keys too."""
    match data:
        case str():
            return change(data)
        case list():
            return [map_text(change, item) for item in data]
        case dict():
            return {change(key): map_text(change, value) for key, value in data.items()}
        case _:
            return data


class World:
    """Two related rooms on `owner`. `canary` is added to their topics and messages, to trace leaks by.

    `names` puts rooms or a project that exist in place of the samples.
    """

    debater = "claude"

    def __init__(self, owner, *, visibility="public", canary="", names=()):
        self.owner = owner
        self._stem = f"w{secrets.token_hex(4)}"
        self._suffix = f"-{self._stem}"
        self._names = {n: n + self._suffix for n in (ROOM, SECOND_ROOM, PROJECT, NOTEBOOK)} | dict(names)
        self.room, self.second_room, self.project = (self._names[n] for n in (ROOM, SECOND_ROOM, PROJECT))
        self.message_ids = []
        self._uids = []
        self._labels = {}
        self._visibility = visibility
        self._canary = f" {canary}" if canary else ""

        self._create(self.second_room, "Doubled charges", tags=["billing"])
        self._post(self.second_room, "codex", "note", "A retry must reuse its idempotency key.")
        owner.call("archive_room", room_id=self.second_room)
        owner.call("signal_status", room_id=self.second_room, status="active")
        self._create(
            self.room, "Replace sessions with tokens", tags=["auth"], related_rooms=[self.second_room]
        )
        thought = self._post(self.room, "claude", "thought", "Use refresh tokens.\nThey can be revoked.")
        review = self._post(
            self.room,
            "codex",
            "review",
            "Rotate refresh tokens on use.",
            reply_to=thought,
            mentions=["claude"],
        )
        self._post(self.room, "claude", "decision", "Access tokens live for 15 minutes.", pin=True)
        self._post(self.room, "codex", "action", "Add the token endpoint.\nThen remove sessions.")
        self.ids = {THOUGHT: thought, REVIEW: review}
        self.link_id = owner.call("link_messages", from_id=review, to_id=thought, relation="refines")[
            "link_id"
        ]
        self._label(self.link_id)

    def _create(self, room, topic, **details):
        details |= {"topic": topic + self._canary, "project": self.project, "visibility": self._visibility}
        self._uids.append(self.owner.call("create_room", id=room, **details)["room"]["uid"])

    def _post(self, room, author, message_type, text, **extras):
        extras |= {"author": author, "message_type": message_type, "message": text + self._canary}
        message_id = self.owner.call("post_to_room", room_id=room, **extras)["message_id"]
        self.message_ids.append(message_id)
        self._label(message_id)
        return message_id

    @cached_property
    def notebook(self):
        """An outline of the rooms. Made on first use, since every node stores it."""
        notebook = self._names[NOTEBOOK]
        edit = partial(self.owner.call, "edit_notebook", notebook_id=notebook)
        edit(action="create", project=PROJECT + "-plans")
        edit(action="add", ref_id=self.ids[THOUGHT])
        edit(action="add", kind="query_ref", ref_id=f"{self.room}:decision")
        edit(action="add", kind="room_ref", ref_id=self.room)
        return notebook

    @cached_property
    def huddle(self):
        """The id of an open huddle with a seat "critic". Made on first use, since every node stores its key."""
        seats = {"orchestrator": {"id": "lead"}, "seats": [{"id": "critic"}]}
        return self.owner.call("huddle_create", purpose="Review the token design", **seats)["huddleId"]

    @cached_property
    def claim(self):
        """The id of a claim of codex's. Made on first use."""
        return self.owner.call("claim", room_id=self.room, author="codex", task="sessions")["claim_id"]

    @cached_property
    def task(self):
        """The id of a ready task of claude's. Made on first use."""
        title = "Add the token endpoint" + self._canary
        task_id = self.owner.call("add_task", room_id=self.room, author="claude", title=title)["task_id"]
        self._label(task_id)
        return task_id

    @cached_property
    def question(self):
        """The id of an open question of claude's. Made on first use."""
        asked = {"question": "Drop the table?" + self._canary, "options": ["Drop it", "Keep it for a week"]}
        question_id = self.owner.call("ask_person", room_id=self.room, author="claude", **asked)[
            "question_id"
        ]
        self._label(question_id)
        return question_id

    @cached_property
    def debate(self):
        """The id of a debate in its first round, between `debater` and codex. Made on first use."""
        return self.owner.call(
            "start_debate",
            room_id=DEBATE + self._suffix,
            question="Which queue?" + self._canary,
            participants=[self.debater, "codex"],
            chair="gemini",
            round_seconds=86_400,
            project=self.project,
            visibility=self._visibility,
        )["room_id"]

    @cached_property
    def ended_debate(self):
        """The id of a debate whose only seat gave up. Made on first use."""
        room_id = ENDED_DEBATE + self._suffix
        terms = {"participants": ["gemini"], "chair": "gemini", "round_seconds": 86_400}
        self.owner.call(
            "start_debate",
            room_id=room_id,
            question="Which cache?" + self._canary,
            visibility=self._visibility,
            **terms,
        )
        turn_id = self.owner.call("next_turn", author="gemini", room_id=room_id)["turn_id"]
        self.owner.call("submit_turn", turn_id=turn_id, author="gemini", message="No.", failed=True)
        return room_id

    @cached_property
    def turn(self):
        """The id of `debater`'s first turn."""
        return self.owner.call("next_turn", author=self.debater, room_id=self.debate)["turn_id"]

    @property
    def archived(self):
        """A conversation on the owner, which all its worlds share."""
        return archived_on(self.owner)

    @cached_property
    def matter(self):
        """The name of a matter with a note that cites a record. Made on first use."""
        matter = self._start_matter("ledger")
        note = {"kind": "decision", "topic": "Order", "body": "A database migration in steps." + self._canary}
        self.owner.call("remember", matter=matter, author="claude", evidence=[self.archived.record], **note)
        return matter

    @cached_property
    def second_matter(self):
        return self._start_matter("basket")

    def _start_matter(self, word):
        # In one word, so that it is no near miss for another world's.
        name = self._stem + word
        self._uids.append(
            self.owner.call("create_matter", name=name, description=word + self._canary)["matter"]["uid"]
        )
        if self._visibility == "public":
            self.owner.call("update_matter", matter=name, visibility="public")
        return name

    def _local(self, path):
        """A file or an empty folder in the owner's home, in place of an example's path."""
        local = self.owner.home / self._stem / path.rpartition("/")[2]
        local.parent.mkdir(exist_ok=True)
        if local.suffix == ".md":
            local.write_text("Back up first." + self._canary)
        else:
            local.mkdir(exist_ok=True)
        return str(local)

    def _in_context(self, parameter, value):
        """An argument of a tool for matters or conversations."""
        match parameter:
            case "matter" | "source" if value == MATTER:
                return self.matter
            case "query" if value == f"continue the {MATTER.lower()}":
                return f"continue the {self.matter}"
            case "target" if value == SECOND_MATTER:
                return self.second_matter
            case "name" if value == SECOND_MATTER:
                return f"{self._stem}checkout"
            case "session" | "conversation":
                return self.archived.id
            case "record":
                return self.matter and self.archived.record
            case "path" if value.endswith((".md", "/.codex")):
                return self._local(value)
            case _:
                return value

    def substitute(self, example):
        """An example's arguments, about this world."""
        example = {parameter: self._in_context(parameter, value) for parameter, value in example.items()}
        if example.get("room_id") == DEBATE:
            example = {**example, "room_id": self.debate}
        if example.get("room_id") == ENDED_DEBATE:
            example = {**example, "room_id": self.ended_debate}
        if "to_node" in example:  # The world stays where its tests look for it.
            example = {**example, "to_node": self.owner.name}
        if example.get("turn_id") == TURN:
            example = {**example, "turn_id": self.turn}
        if example.get("huddleId") == HUDDLE:
            example = {**example, "huddleId": self.huddle}
        if example.get("claim_id") == CLAIM:
            example = {**example, "claim_id": self.claim}
        if example.get("question_id") == QUESTION:
            example = {**example, "question_id": self.question[:8]}
        if TASK in repr(example):
            example = map_text(lambda text: text.replace(TASK, self.task[:8]), example)
        if example.get("notebook_id") == NOTEBOOK:
            example = {**example, "notebook_id": self.notebook}

        def rename(text):
            text = _NAME.sub(lambda name: self._names[name[0]], text).replace(LINK, self.link_id)
            return _HANDLE.sub(lambda handle: self.ids[handle[0]][:8], text)

        return map_text(rename, dict(example))

    def state(self):
        """What the owner holds about the rooms. A room that is gone is among the failures."""
        rooms = [self.room, self.second_room]
        made = vars(self)
        return {
            "matter": self.owner.call("continue_matter", query=self.matter) if "matter" in made else None,
            "stats": self.owner.call("room_stats", room_ids=rooms),
            "transcripts": self.owner.call("read_transcript", room_ids=rooms),
            "messages": self.owner.call("get_messages", message_ids=self.message_ids, history=True),
        }

    def normalise(self, data):
        """Text or JSON without what tells two worlds apart: names, times and ids, which become numbers."""

        def plain(text):
            text = text.replace(self._suffix, "").replace(self._stem, "")
            for uid in self._uids:
                text = text.replace(f".{uid[:6]}.", ".<room>.")  # As a page holds it.
            text = _ID.sub(lambda id: f"<{'id' if id[2] else 'handle'} {self._label(id[1])}>", text)
            return _TIME.sub("<time>", text)

        return map_text(plain, data)

    def _label(self, id):
        return self._labels.setdefault(id[:8], len(self._labels))
