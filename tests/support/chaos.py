"""A bounded run of writers under seeded faults.

A fault is a context manager that takes the mesh and a random source, and has undone itself when it ends.
A new kind of trouble is one more of those; a new promise is one more check on the run.
"""

import sqlite3
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import combinations, count
from random import Random
from typing import NamedTuple

import httpx

from tests.support.disks import Reigns, owned_in, unsettled, wait_for_outboxes
from tests.support.nodes import wait_for_mesh
from tests.support.replies import Refused
from tests.support.waiting import wait_until

PASSING_REFUSALS = {"owner_unreachable", "outcome_unknown", "outbox_full", "room_moving", "busy"}
# Shorter than a node's own wait, so that a writer tries elsewhere while its first try may still arrive.
PATIENCE = 1.5
POST_PAUSE = 0.04
RECOVERY_SECONDS = 60
MIRRORS = 2


@contextmanager
def kill(mesh, rng):
    node = rng.choice(mesh.nodes)
    node.kill()
    yield node.name
    node.start()


@contextmanager
def freeze(mesh, rng):
    node = rng.choice(mesh.nodes)
    with node.frozen():
        yield node.name


@contextmanager
def cut(mesh, rng):
    nodes = rng.sample(mesh.nodes, rng.randint(1, len(mesh.nodes)))
    with mesh.cut(*nodes):
        yield ", ".join(node.name for node in nodes)


@contextmanager
def move(mesh, rng):
    giver, heir, room_id = _a_transfer(mesh, rng)

    def moved():
        _transfer(giver, heir, room_id)
        return room_id in [room.name for room in owned_in(heir.data_dir)]

    wait_until(moved, f"{room_id} to move", timeout=RECOVERY_SECONDS)
    yield f"{room_id} to {heir.name}"


@contextmanager
def kill_in_a_move(mesh, rng):
    giver, heir, room_id = _a_transfer(mesh, rng)
    victim = rng.choice([giver, heir])
    with ThreadPoolExecutor(1) as aside:
        moving = aside.submit(_transfer, giver, heir, room_id)
        time.sleep(rng.uniform(0, 0.2))
        victim.kill()
        yield f"{victim.name}, while {room_id} goes to {heir.name},"
        victim.start()
        moving.result()


@contextmanager
def adopt(mesh, rng):
    """The operator is wrong, and the node comes back."""
    lost, heir, _ = _a_transfer(mesh, rng)
    wait_for_mesh(*mesh.nodes)
    lost.kill()
    for node in mesh.nodes:
        if node is not lost:
            node.wait_to_see(lost, state="dead")
    heir.call("adopt_node", node=lost.name)
    yield lost.name
    lost.start()


def _a_transfer(mesh, rng):
    def held():
        rooms = [(node, room) for node in mesh.nodes for room in owned_in(node.data_dir)]
        return len(rooms) == len(mesh.nodes) and not any(room.fenced for _, room in rooms) and rooms

    giver, room = rng.choice(wait_until(held, "one owner for each room", timeout=RECOVERY_SECONDS))
    return giver, rng.choice([node for node in mesh.nodes if node is not giver]), room.name


def _transfer(giver, heir, room_id):
    with suppress(Refused, httpx.TransportError):  # The last fault may not have worn off.
        giver.call("transfer_room", room_id=room_id, to_node=heir.name)


FAULTS = (kill, freeze, cut, move)


class Promise(NamedTuple):
    text: str
    message_id: str
    queued: bool
    # Whether the writer's own node gave the answer at the first try.
    at_once: bool


class Writer:
    """An agent that repeats each post under its request id, through any node, until one takes or queues it."""

    def __init__(self, home, room_id, nodes, rng):
        self.name = f"writer-on-{home.name}"
        self.room_id = room_id
        self.promises = []
        self.retries = 0
        self._home = home
        self._nodes = nodes
        self._rng = rng

    def write_until(self, stop):
        with httpx.Client(timeout=PATIENCE, trust_env=False) as http:
            for number in count():
                self.promises.append(self._post(http, f"post {number}"))
                if stop.wait(POST_PAUSE):
                    return

    def overtaken(self, stored):
        """The pairs of posts that are out of order. Only one node's outbox keeps a queued post ahead."""
        place = {text: index for index, (text, _) in enumerate(stored)}
        return [
            (earlier, later)
            for earlier, later in combinations(self.promises, 2)
            if place[earlier.text] > place[later.text]
            and (not earlier.queued or (earlier.at_once and later.at_once))
        ]

    def _post(self, http, text):
        post = {"room_id": self.room_id, "author": self.name, "message": text, "request_id": text}
        node, deadline = self._home, time.monotonic() + RECOVERY_SECONDS
        retries_before = self.retries
        while True:
            try:
                response = http.post(f"{node.url}/api/v1/post_to_room", json=post)
            except httpx.TransportError as error:
                failure = error
            else:
                if response.is_success:
                    posted = response.json()
                    at_once = self.retries == retries_before
                    return Promise(text, posted["message_id"], posted["queued"], at_once)
                failure = Refused(response.status_code, response.json()["error"])
                if failure.code not in PASSING_REFUSALS:
                    raise failure
            if time.monotonic() > deadline:
                raise TimeoutError(f"{self.name} could not post to {self.room_id}") from failure
            self.retries += 1
            node = self._rng.choice(self._nodes)
            time.sleep(POST_PAUSE)


class ChaosRun:
    """A room on every node, and on every node a writer for each room."""

    def __init__(self, mesh, seed):
        self.mesh = mesh
        self.reigns = Reigns()
        self._rng = Random(seed)
        self.rooms = [
            node.call("create_room", id=f"room-of-{node.name}")["room"]["id"] for node in mesh.nodes
        ]
        self.writers = [
            Writer(node, room_id, mesh.nodes, Random(self._rng.random()))
            for node in mesh.nodes
            for room_id in self.rooms
        ]

    def run(self, *, rounds, longest, faults=FAULTS):
        """Each round has every fault once, in a random order, for up to `longest` seconds."""
        self._settle()
        stop = threading.Event()
        with ThreadPoolExecutor(len(self.writers) + 1) as pool:
            writing = [pool.submit(writer.write_until, stop) for writer in self.writers]
            writing.append(pool.submit(self._watch_owners, stop))
            try:
                for _ in range(rounds):
                    for fault in self._rng.sample(faults, len(faults)):
                        self._inflict(fault, longest)
            finally:
                stop.set()
            for outcome in writing:
                outcome.result()
        self._settle()

    def promised(self, room_id):
        return {
            writer.name: sorted((it.text, it.message_id) for it in writer.promises)
            for writer in self.writers
            if writer.room_id == room_id
        }

    def stored(self, room_id, node):
        """Each author's posts in the room's order, as read through `node`."""
        posts, page = defaultdict(list), None
        while True:
            answer = node.call("read_transcript", room_id=room_id, page=page)
            for message in answer["transcripts"][0]["messages"]:
                posts[message["author"]].append((message["content"], message["id"]))
            if not (page := answer.get("next_page")):
                return dict(posts)

    def _settle(self):
        """Until each room has one writable owner, every outbox is empty, and every mirror equals its owner."""
        wait_for_mesh(*self.mesh.nodes)
        folders = [node.data_dir for node in self.mesh.nodes]
        wait_for_outboxes(folders, RECOVERY_SECONDS)

        def settled():
            assert unsettled(folders, MIRRORS) == []
            return True

        wait_until(settled, "quiet", timeout=RECOVERY_SECONDS, ignoring=(AssertionError, sqlite3.Error))
        for folder in folders:
            self.reigns.note_folder(folder)

    def _watch_owners(self, stop):
        while not stop.wait(0.1):
            for node in self.mesh.nodes:
                with suppress(sqlite3.OperationalError):  # A frozen node may hold a lock.
                    self.reigns.note_folder(node.data_dir)

    def _inflict(self, fault, longest):
        time.sleep(self._rng.uniform(0.3, 1))
        seconds = self._rng.uniform(longest / 4, longest)
        with fault(self.mesh, self._rng) as victims:
            print(f"{fault.__name__} {victims} for {seconds:.1f} s")
            time.sleep(seconds)
