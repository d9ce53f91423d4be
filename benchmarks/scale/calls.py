"""The calls that agents make all day, and how many units each may take."""

from dataclasses import dataclass
from random import Random

from benchmarks.scale import corpus, unit
from benchmarks.scale.load import Request, Requests


@dataclass(frozen=True)
class Call:
    name: str
    requests: Requests
    # At 100,000 messages, and at a million.
    targets: tuple[float, float]
    clients: int = 1


def nothing(rng: Random) -> Request:
    return Request.to_tool(unit.TOOL, {}, "done")


def post(rng: Random) -> Request:
    arguments = {
        "room_id": rng.choice(corpus.ROOMS),
        "author": rng.choice(corpus.AUTHORS),
        "message": corpus.text(rng),
    }
    return Request.to_tool("post_to_room", arguments, '"message_id"')


def _in_a_room(tool: str, **arguments: object) -> Requests:
    def request(rng: Random) -> Request:
        room = rng.choice(corpus.ROOMS)
        return Request.to_tool(tool, {"room_id": room, **arguments}, room)

    return request


def _rooms(rng: Random) -> Request:
    return Request.to_tool("list_rooms", {}, "room-")


def _digest(rng: Random) -> Request:
    return Request.to_tool("get_digest", {"project": rng.choice(corpus.PROJECTS)}, "room-")


def _mentions(rng: Random) -> Request:
    author = rng.choice(corpus.AUTHORS)
    return Request.to_tool("get_mentions", {"author": author}, author)


def search_for(word: str) -> Requests:
    return lambda rng: Request.to_tool("search_messages", {"query": word}, word)


RARE_WORD = corpus.word_in(0.0002)
# The posts come last, since they add to the corpus.
CALLS = [
    Call("read_transcript, last 20", _in_a_room("read_transcript", last_n=20), (1.2, 1.2)),
    Call("read_room", _in_a_room("read_room"), (1.2, 1.2)),
    Call("list_rooms", _rooms, (2, 2)),
    Call("get_digest, one project", _digest, (4, 4)),
    Call("get_mentions", _mentions, (2, 2)),
    Call("search, a word in 0.02%", search_for(RARE_WORD), (1.5, 3)),
    Call("search, a word in 1%", search_for(corpus.word_in(0.01)), (4, 8)),
    Call("search, a word in 83%", search_for(corpus.word_in(0.83)), (10, 30)),
    Call("post_to_room, 1 client", post, (1.5, 1.5)),
    Call("post_to_room, 16 clients", post, (0.7, 0.7), clients=16),
]
