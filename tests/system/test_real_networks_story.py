"""Two laptops behind different NATs and a server, from their invitations to the day that one is stolen."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from council_gateway.server.invitations.ticket import Ticket
from tests.support.mirrors import holds_text
from tests.support.nodes import start, stored_bytes, unique, wait_for_mesh
from tests.support.released import COUNCIL, as_released
from tests.support.replies import Refused
from tests.support.waiting import wait_until
from tests.system.test_linking import row, succeeded

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]


def post(node, room_id, lead="Note"):
    """Returns a word of the post that is nowhere else."""
    word = unique("word").replace("-", "")
    posted = node.call("post_to_room", room_id=room_id, author=node.name, message=f"{lead} {word}")
    assert (posted["owner_node"] or node.name) == room_id.removeprefix("at-")
    assert not posted.get("queued")
    return word


def read(node, room_id):
    try:
        return str(node.call("read_transcript", room_id=room_id))
    except Refused as refused:
        return refused.code


def test_laptops_join_from_behind_nat_and_one_is_evicted_while_the_other_sleeps(lan):
    settings = {"cookie": "", "mirrors": 2, "no_discover": 1}
    server, old = lan.node("server", **settings), lan.node("old", **settings)
    home, cafe = lan.router(), lan.router()
    sleeper, stolen = (
        lan.node("sleeper", home.host(), **settings),
        lan.node("stolen", cafe.host(), **settings),
    )
    as_released(old).command = [*old.host.enter, *COUNCIL]
    upgraded = server, sleeper, stolen
    start(*upgraded, old)

    # Each laptop joins with a token of its own.
    tokens = {laptop: server.call("invite_node", once=True)["token"] for laptop in (sleeper, stolen)}
    spare = server.call("invite_node", expires="1h")["token"]
    for laptop, token in tokens.items():
        assert "Joined the mesh with" in succeeded(laptop.cli("join", token))
    assert "already used" in stolen.refusal("join_mesh", token=tokens[sleeper]).message
    wait_until(lambda: [row(server, it)["path"] for it in tokens] == ["reverse"] * 2, "paths to the laptops")
    assert "invite on server instead" in " ".join(stolen.cli("invite", "--once").stderr.split())
    assert server.call("invite_node", once=True)["notes"] == []
    with_cookie = server.call("invite_node")["token"]
    assert Ticket.from_token(with_cookie).seeds == ("192.0.2.1:3002",)
    assert old.call("join_mesh", token=with_cookie)["state"] == "joined"
    wait_for_mesh(*upgraded)

    # They share rooms, and wake each other's agents.
    for node in *upgraded, old:
        node.call("create_room", id=f"at-{node.name}")
    for owner in upgraded:
        words = [post(node, f"at-{owner.name}") for node in upgraded]
        assert all(word in read(node, f"at-{owner.name}") for node in upgraded for word in words)
    assert row(sleeper, stolen)["path"] == "relayed"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(sleeper.call, "check_inbox", author="codex", wait_seconds=30)
        assert post(stolen, "at-stolen", "@codex") in str(waiting.result())
    assert post(old, "at-server") in read(sleeper, "at-server")
    assert post(stolen, "at-old") in read(server, "at-old")
    kept = post(stolen, "at-stolen")
    # The released node cannot dial a laptop, so both copies must go to the others.
    wait_until(lambda: all(holds_text(it.data_dir, kept) for it in upgraded), "the laptop's mirrors")
    their_key = stolen.call("add_key", name="thief")["key"]
    wait_until(lambda: "at-server" in read(server.with_key(their_key), "at-server"), "the laptop's key")

    # One goes to sleep, and the other is evicted. The command first warns of the released node.
    sleeper.freeze()
    home.forget_mappings()
    server.wait_to_see(sleeper, state="dead")
    unconfirmed = server.cli("evict", "stolen")
    assert (unconfirmed.returncode, "earlier release" in unconfirmed.stderr) == (1, True)
    post(old, "at-server")
    assert "catch up, which they do by themselves: sleeper" in succeeded(
        server.cli("evict", "stolen", "--yes")
    )
    secrets = [post(server, "at-server")]

    # The sleeper wakes on another network, and rejoins by itself.
    lan.router().take(sleeper.host)
    sleeper.thaw()
    wait_until(lambda: secrets[0] in read(sleeper, "at-server"), "the sleeper to rejoin", timeout=60)
    wait_for_mesh(server, sleeper)
    secrets += [post(sleeper, "at-server"), post(server, "at-sleeper"), post(sleeper, "at-sleeper")]
    wait_until(lambda: holds_text(server.data_dir, secrets[-1]), "mirroring to go on")

    # The evicted one has no way back in, and learns nothing new.
    wait_until(lambda: row(stolen, server)["state"] != "alive", "the evicted node to notice")
    for token in tokens[stolen], spare:
        assert "cookie has changed" in stolen.refusal("join_mesh", token=token, switch=True).message
    assert stolen.call("join_mesh", token=with_cookie)["state"] == "retrying"
    assert "has the new one" in sleeper.refusal("join_mesh", token=with_cookie, switch=True).message
    for node in server, sleeper:
        assert read(node.with_key(their_key), "at-server") == "unauthenticated"
    cookie = Ticket.load(server.data_dir).cookie
    assert Ticket.load(sleeper.data_dir).cookie == cookie
    for outsider in stolen, old:
        seen = read(outsider, "at-server") + read(outsider, "at-sleeper")
        seen += stored_bytes(outsider).decode(errors="replace")
        assert [it for it in (*secrets, cookie) if it in seen] == []

    # Its rooms go on without it.
    server.wait_to_see(stolen, state="dead")
    succeeded(server.cli("adopt", "stolen", "--yes"))
    assert kept in read(sleeper, "at-stolen")

    # It turns up after all, and comes back only by a new invitation.
    old.kill()
    stolen.restart()
    succeeded(stolen.cli("join", "--switch", server.call("invite_node", once=True)["token"]))
    wait_for_mesh(*upgraded)
    wait_until(lambda: secrets[-1] in read(stolen, "at-sleeper"), "the laptop to read again")
    succeeded(stolen.cli("keys", "list"))
    assert read(server.with_key(their_key), "at-server") == "unauthenticated"
    assert all("Traceback" not in node.log for node in upgraded)
