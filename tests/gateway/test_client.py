import inspect
import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from council_gateway.client import AsyncClient, Client, CouncilError
from tests.support.nodes import unique


@contextmanager
def front(answer):
    """A server in a node's place. `answer(tool, arguments)` gives (status, body), or None to hang up."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if reply := answer(self.path.rpartition("/")[2], calls[-1]):
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(json.dumps(reply[1]).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", calls
        finally:
            server.shutdown()


@pytest.fixture
def client(node):
    with Client(node.url) as made:
        yield made


def test_imports_nothing_of_the_server():
    script = "import sys; from council_gateway.client import AsyncClient, Client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "httpx" in loaded
    assert not loaded & {"grpc", "mcp", "starlette", "council_node", "council_cluster"}


def test_results_are_typed(client, node):
    room = client.create_room(unique(), tags=("a", "b")).room
    posted = client.post_to_room(room.id, "hello", author="ada", message_type="decision")
    (hit,) = client.search_messages(
        room_id=room.id, since=room.created_at, until=datetime.now(UTC).date()
    ).hits
    assert (hit.id, hit.node, room.tags) == (posted.message_id, node.name, ["a", "b"])
    assert hit.created_at >= room.created_at


async def test_both_clients_follow_pages(client, peer):
    room = client.create_room(unique()).room.id
    texts = [f"{number} " + "x" * 90_000 for number in range(8)]
    for text in texts:
        client.post_to_room(room, text, author="ada")
    pages = list(client.pages(client.read_transcript, room_id=room))
    async with AsyncClient(peer.mcp_url) as other:
        forwarded = [page async for page in other.pages(other.read_transcript, room_id=room)]
    for read in pages, forwarded:
        assert len(read) > 1
        assert [message.content for page in read for message in page.transcripts[0].messages] == texts


def test_refusal_is_typed(client):
    with pytest.raises(CouncilError, match="nowhere") as refusal:
        client.read_room("nowhere")
    error = refusal.value
    assert (error.code, error.status, error.fields["subject"]) == ("room_not_found", 404, "nowhere")


def test_write_whose_answer_is_lost_is_stored_once(client, node):
    room = client.create_room(unique()).room.id

    def lose_the_first_answer(tool, arguments):
        result = node.call(tool, **arguments)
        return (200, result) if len(calls) > 1 else None

    with front(lose_the_first_answer) as (url, calls), Client(url) as flaky:
        posted = flaky.post_to_room(room, "once", author="ada")
    assert len(calls) == 2
    assert [message.id for message in client.read_room(room).messages] == [posted.message_id]


def test_retries_end_and_give_the_request_id():
    with front(lambda *_: None) as (url, calls), Client(url, retries=1) as client:  # noqa: SIM117
        with pytest.raises(CouncilError, match="may have been applied") as failure:
            client.call("a_newer_tool")
    assert calls == [{"request_id": failure.value.fields["request_id"]}] * 2


@pytest.mark.parametrize("reply", [(404, "Not here"), (200, []), (200, {"hello": 1})])
def test_something_other_than_a_node(reply):
    with (
        front(lambda *_: reply) as (url, calls),
        Client(url) as client,
        pytest.raises(CouncilError) as failure,
    ):
        client.list_rooms()
    assert (failure.value.code, calls) == ("bad_response", [{}])


def test_newer_keys_and_words_still_read():
    reply = {"room_id": "a", "status": "frozen", "previous": "active", "reason": "winter"}
    with front(lambda *_: (200, reply)) as (url, _), Client(url) as client:
        changed = client.signal_status("a", "paused")
    assert (changed.status, changed.model_extra) == ("frozen", {"reason": "winter"})


def test_loopback_skips_the_proxy(node, monkeypatch):
    with front(lambda *_: (502, "")) as (proxy, calls):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("COUNCIL_URL", node.url)
        with Client() as client:
            assert client.cluster_status().node == node.name
    assert not calls


@pytest.mark.slow
def test_local_node_is_followed_and_a_killed_one_is_not_called(nodes):
    solo = nodes.start()
    with Client(data_dir=solo.data_dir, retries=0) as client:
        assert client.cluster_status().node == "solo"
        assert (solo.data_dir / "node.json").stat().st_mode & 0o777 == 0o600
        solo.kill()
        nodes.new("squatter", http_addr=solo.http_port.address).launch()
        squatter = nodes.all[-1]
        squatter.http.base_url = solo.url
        squatter.wait_ready()
        with pytest.raises(CouncilError, match="No node is running"):
            client.cluster_status()
        solo.env["COUNCIL_HTTP_ADDR"] = squatter.http_port.address
        solo.http.base_url = squatter.url
        solo.start()
        assert client.cluster_status().node == "solo"


@pytest.mark.parametrize(
    ("tool", "positional"),
    [
        ("create_room", ["id"]),
        ("get_or_create_room", ["id"]),
        ("post_to_room", ["room_id", "message"]),
        ("read_room", ["room_id"]),
        ("signal_status", ["room_id", "status"]),
    ],
)
def test_positional_arguments_keep_their_places(tool, positional):
    parameters = inspect.signature(getattr(Client, tool)).parameters.values()
    assert [one.name for one in parameters if one.kind is one.POSITIONAL_OR_KEYWORD] == ["self", *positional]


def test_the_manuals_examples_run(nodes):
    solo = nodes.start()
    manual = (Path(__file__).parents[2] / "docs/client.md").read_text()
    script = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL))
    assert subprocess.check_output([sys.executable, "-c", script], env=solo.env, text=True).splitlines() == [
        "ci Freeze at noon.",
        "['release-plan'] []",
        "room_not_found {'subject': 'no-such-room'}",
    ]
