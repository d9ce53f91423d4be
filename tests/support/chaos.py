"""A bounded run of writers under seeded faults.

A fault is a context manager that takes the mesh and a random source, and has undone itself when it ends.
A new kind of trouble, such as moving a room, is one more of those; a new promise is one more check on the run.
"""

import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from random import Random

import httpx

from tests.support.nodes import wait_for_mesh
from tests.support.replies import Refused

PASSING_REFUSALS = {"owner_unreachable", "outcome_unknown", "outbox_full", "busy"}
# Shorter than a node's own wait, so that a writer tries elsewhere while its first try may still arrive.
PATIENCE = 1.5
POST_PAUSE = 0.04
RECOVERY_SECONDS = 60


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


FAULTS = (kill, freeze, cut)


class Writer:
    """An agent that repeats each post under its request id, through any node, until one acknowledges it."""

    def __init__(self, home, room_id, nodes, rng):
        self.name = f"writer-on-{home.name}"
        self.room_id = room_id
        self.acknowledged = []  # (text, message id)
        self.retries = 0
        self._home = home
        self._nodes = nodes
        self._rng = rng

    def write_until(self, stop):
        with httpx.Client(timeout=PATIENCE, trust_env=False) as http:
            for number in count():
                text = f"post {number}"
                self.acknowledged.append((text, self._post(http, text)))
                if stop.wait(POST_PAUSE):
                    return

    def _post(self, http, text):
        post = {"room_id": self.room_id, "author": self.name, "message": text, "request_id": text}
        node, deadline = self._home, time.monotonic() + RECOVERY_SECONDS
        while True:
            try:
                response = http.post(f"{node.url}/api/v1/post_to_room", json=post)
            except httpx.TransportError as error:
                failure = error
            else:
                if response.is_success:
                    return response.json()["message_id"]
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
        stop = threading.Event()
        with ThreadPoolExecutor(len(self.writers)) as pool:
            writing = [pool.submit(writer.write_until, stop) for writer in self.writers]
            try:
                for _ in range(rounds):
                    for fault in self._rng.sample(faults, len(faults)):
                        self._inflict(fault, longest)
            finally:
                stop.set()
            for outcome in writing:
                outcome.result()
        wait_for_mesh(*self.mesh.nodes)

    def acknowledged(self, room_id):
        return {it.name: it.acknowledged for it in self.writers if it.room_id == room_id}

    def stored(self, room_id, node):
        """Each author's posts in the room's order, as read through `node`."""
        posts, page = defaultdict(list), None
        while True:
            answer = node.call("read_transcript", room_id=room_id, page=page)
            for message in answer["transcripts"][0]["messages"]:
                posts[message["author"]].append((message["content"], message["id"]))
            if not (page := answer.get("next_page")):
                return dict(posts)

    def _inflict(self, fault, longest):
        time.sleep(self._rng.uniform(0.3, 1))
        seconds = self._rng.uniform(longest / 4, longest)
        with fault(self.mesh, self._rng) as victims:
            print(f"{fault.__name__} {victims} for {seconds:.1f} s")
            time.sleep(seconds)
