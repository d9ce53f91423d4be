"""What docs/security.md says of changing the cookie, on real meshes. A thief is played with the product's parts."""

import asyncio
from contextlib import suppress
from itertools import permutations

import pytest

from council_cluster.mesh.mesh import Mesh
from council_cluster.mesh.trust import catching_up, driver, rotator
from council_cluster.mesh.trust.rotation import Remaining, Signer
from council_cluster.transport.client import Client
from council_cluster.transport.credentials import Cookie, Credentials
from council_cluster.transport.envelope import Envelope, Unreachable
from council_cluster.transport.failures import COOKIE_CHANGED, SHUT_OUT, WRONG_COOKIE
from council_cluster.transport.key_pair import KeyPair
from council_cluster.transport.methods import CALL, FETCH, INTRODUCE, OFFER
from council_node.base.errors import Conflict
from council_proto import operations_pb2, trust_pb2
from tests.cluster.loopback import COOKIE, free_address, states, until

PING = Envelope("ping", b"{}", b"{}", "")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(catching_up, "RETRY_INTERVAL", 0.2)


@pytest.fixture
async def forged():
    """Calls a mesh under any node's id, with the first cookie and a new key."""
    clients = []

    async def call(mesh, node_id, method, request):
        clients.append(client := Client())
        client.open(Credentials.of(node_id, KeyPair.generate(), [Cookie(COOKIE)]))
        return await client.dial(mesh.address, mesh.status().nodes[0].id, method, request, 10)

    yield call
    for client in clients:
        await client.close()


def pins(mesh):
    return mesh.trust.driver.state.pins


async def acquainted(loopback, node_ids):
    meshes = await loopback.cluster(node_ids)
    await until(lambda: all(len(pins(it)) == len(meshes) - 1 for it in meshes))
    return meshes


async def first_answer(mesh, node_id):
    """A node's relays take a moment to be known."""
    while True:
        with suppress(Unreachable):
            return await mesh.call(node_id, PING, 10)
        await asyncio.sleep(0.05)


async def rotate(mesh, *evicting, dry_run=False, plan_id=None):
    return await mesh.trust.rotate(evicting, dry_run=dry_run, plan_id=plan_id)


@pytest.mark.parametrize("relayed", [False, pytest.param(True, marks=pytest.mark.slow)])
async def test_no_call_fails_during_a_rotation(loopback, relayed):
    closed_port = free_address()
    meshes = {"b": await loopback.start("b")}
    for node_id in "ac":
        meshes[node_id] = await loopback.start(
            node_id, meshes["b"].address, advertise=closed_port if relayed else None
        )
    await until(lambda: all(len(pins(it)) == 2 for it in meshes.values()))
    pairs, done = list(permutations("abc", 2)), asyncio.Event()
    async with asyncio.timeout(30):
        for sender, receiver in pairs:
            await first_answer(meshes[sender], receiver)

    async def keep_calling(sender, receiver):
        while not done.is_set():
            await meshes[sender].call(receiver, PING, 10)
        return await meshes[sender].call(receiver, PING, 10)

    calling = asyncio.gather(*(keep_calling(*pair) for pair in pairs))
    result = await rotate(meshes["a"])
    done.set()

    assert len(await calling) == 6
    assert [(it.id, it.away) for it in result.remaining] == [("a", False), ("b", False), ("c", False)]
    assert len({it.trust.cookie for it in meshes.values()} - {COOKIE}) == 1
    assert not any(it.trust.driver.overlapping for it in meshes.values())


async def test_a_mesh_gives_its_status_before_its_cookie_is_loaded(loopback, monkeypatch):
    async def report_and_start(mesh, rooms, start=Mesh.start):
        assert (mesh.trust.driver.cookies, mesh.status().warnings) == ([], [])
        await start(mesh, rooms)

    monkeypatch.setattr(Mesh, "start", report_and_start)
    await loopback.start("a")


async def test_an_evicted_node_gets_nothing_under_its_own_id_or_anothers(loopback, forged):
    a, b, thief = await acquainted(loopback, "abt")
    await rotate(a, "t")

    for node_id, mesh in ("a", a), ("b", b):
        with pytest.raises(Unreachable, match=COOKIE_CHANGED):
            await thief.call(node_id, PING, 10)
        with pytest.raises(Unreachable, match=WRONG_COOKIE):
            await mesh.call("t", PING, 10)
    with pytest.raises(Unreachable, match=COOKIE_CHANGED):
        await forged(a, "b", CALL, operations_pb2.Envelope())
    assert await forged(a, "b", FETCH, trust_pb2.Question()) == trust_pb2.Handover()
    assert thief.trust.driver.signer.cookies_in(a.trust.driver.rotation) == []
    await until(lambda: any("without this node" in it for it in thief.status().warnings))
    assert thief.trust.cookie == COOKIE
    assert [it.id for it in (await rotate(b, dry_run=True)).remaining] == ["b", "a"]


@pytest.mark.slow
async def test_an_evicted_node_is_not_called_while_both_cookies_are_accepted(loopback, monkeypatch):
    monkeypatch.setattr(rotator, "SETTLE_SECONDS", 60)
    a, b, _ = await acquainted(loopback, "abt")
    await b.call("t", PING, 10)
    evicting = asyncio.create_task(rotate(a, "t"))
    await until(lambda: b.trust.driver.overlapping)

    for mesh in a, b:
        with pytest.raises(Unreachable, match=SHUT_OUT):
            await mesh.call("t", PING, 10)
    await b.call("a", PING, 10)
    evicting.cancel()
    await asyncio.wait([evicting])


async def test_a_sleeper_that_can_only_dial_catches_up_with_two_rotations_from_any_peer(loopback):
    a, b, _, _ = await acquainted(loopback, "abst")
    await loopback.stop("s")
    assert [it.away for it in (await rotate(a, "t")).remaining] == [False, False, True]
    await loopback.stop("a")
    await rotate(b)
    assert any("node-s has yet to catch up" in it for it in b.status().warnings)

    sleeper = await loopback.start("s")  # At a new address, which nobody knows.

    await until(lambda: states(b)["s"] == states(sleeper)["b"] == "alive")
    assert sleeper.trust.cookie == b.trust.cookie
    assert set(pins(sleeper)) == {"a", "b"}
    assert not any("node-s" in it for it in b.status().warnings)


@pytest.mark.slow
async def test_a_sleeper_that_can_only_be_dialled_catches_up(loopback):
    a, sleeper = await acquainted(loopback, "as")
    address = sleeper.address
    await loopback.stop("s")
    await rotate(a)
    await loopback.stop("a")
    a = await loopback.start("a")
    assert a.trust.cookie != COOKIE

    sleeper = await loopback.start("s", listen=address)

    await until(lambda: sleeper.trust.cookie == a.trust.cookie and states(a) == {"s": "alive"})


@pytest.mark.slow
async def test_a_sleeper_takes_the_word_of_a_known_peer_for_a_node_that_it_never_met(loopback):
    a, _ = await acquainted(loopback, "as")
    await loopback.stop("s")
    late = await loopback.start("l", a.address)
    await until(lambda: set(states(late)) == {"a", "s"} and "l" in pins(a))
    assert [it.id for it in (await rotate(late)).remaining] == ["l", "a", "s"]

    sleeper = await loopback.start("s")

    await until(lambda: sleeper.trust.cookie == late.trust.cookie)


@pytest.mark.slow
async def test_a_forged_certificate_moves_no_pin_and_starts_no_rotation(loopback, forged):
    a, _ = await acquainted(loopback, "ab")
    await loopback.stop("b")
    before = dict(pins(a))
    await forged(a, "b", INTRODUCE, trust_pb2.Question())
    listed = [Remaining("a", "a", a.trust.driver.signer.key.public)]
    for node_id in "b", "a", "stranger":
        forger = Signer(node_id, KeyPair.generate())
        handover = forger.hand_over(forger.rotate(["a cookie of the thief's own"], listed, {}))
        assert await forged(a, node_id, OFFER, handover) == trust_pb2.Signed()
    assert (pins(a), a.trust.cookie) == (before, COOKIE)


@pytest.mark.slow
async def test_an_invented_node_is_shown_and_voids_a_plan_that_lacked_it(loopback):
    a, _ = await acquainted(loopback, "ab")
    confirmed = await rotate(a, dry_run=True)
    await loopback.start("x", a.address)
    await until(lambda: "x" in pins(a))

    with pytest.raises(Conflict, match="no longer those shown"):
        await rotate(a, plan_id=confirmed.plan)

    assert a.trust.cookie == COOKIE
    assert [it.id for it in (await rotate(a, dry_run=True)).remaining] == ["a", "b", "x"]
    await rotate(a, "x", plan_id=confirmed.plan)


@pytest.mark.slow
async def test_a_node_for_which_two_keys_were_seen_is_left_out(loopback):
    a, b, _ = await acquainted(loopback, "abs")
    await loopback.stop("s")
    pins(b)["s"] = KeyPair.generate().public
    assert [(it.id, it.reason) for it in (await rotate(a)).left_out] == [("s", "key_disputed")]


@pytest.mark.slow
async def test_a_node_whose_key_nobody_pinned_is_left_out_and_reported_when_it_returns(loopback):
    a, sleeper = await acquainted(loopback, "as")
    address = sleeper.address
    await loopback.stop("s")
    del pins(a)["s"]
    assert [(it.id, it.reason) for it in (await rotate(a)).left_out] == [("s", "key_unknown")]

    sleeper = await loopback.start("s", listen=address)

    await until(lambda: any("without this node" in it for it in sleeper.status().warnings))
    with pytest.raises(Unreachable):
        await a.call("s", PING, 10)
    await until(lambda: any("node-s" in it for it in a.status().warnings))
    [warning] = [it for it in a.status().warnings if "node-s" in it]
    assert "was left out when the cookie was changed. To bring it back, invite it" in warning


@pytest.mark.slow
async def test_a_forgery_at_first_contact_is_pinned_and_shows_as_another_key(loopback, forged):
    a = await loopback.start("a")
    await forged(a, "b", INTRODUCE, trust_pb2.Question())
    b = await loopback.start("b", a.address)
    await until(lambda: states(a) == {"b": "alive"} and "a" in pins(b))
    own = (await rotate(b, dry_run=True)).remaining[0]
    assert [(it.id, it.reason) for it in (await rotate(a, dry_run=True)).left_out] == [("b", "key_disputed")]

    await loopback.stop("b")

    _, listed = (await rotate(a, dry_run=True)).remaining
    assert listed.id == own.id == "b"
    assert listed.key != own.key


@pytest.mark.slow
async def test_a_sleeper_catches_up_with_eight_rotations(loopback, monkeypatch):
    monkeypatch.setattr(rotator, "SETTLE_SECONDS", 0)
    a, _ = await acquainted(loopback, "as")
    await loopback.stop("s")
    for _ in range(8):
        await rotate(a)

    sleeper = await loopback.start("s")

    await until(lambda: sleeper.trust.cookie == a.trust.cookie)


@pytest.mark.slow
async def test_a_sleeper_answers_the_evicted_node_until_it_hears_of_the_eviction(loopback):
    a, sleeper, thief = await acquainted(loopback, "ast")
    address, own = sleeper.address, a.address
    await loopback.stop("s")
    await rotate(a, "t")
    await loopback.stop("a")
    sleeper = await loopback.start("s", listen=address)
    async with asyncio.timeout(30):
        assert (await first_answer(thief, "s")).body == b"t:{}"

    a = await loopback.start("a", listen=own)

    await until(lambda: sleeper.trust.cookie == a.trust.cookie and states(a)["s"] == "alive")
    with pytest.raises(Unreachable):
        await thief.call("s", PING, 10)


@pytest.mark.slow
async def test_a_thief_who_reaches_a_sleeper_first_takes_it_but_not_the_new_cookie(loopback):
    a, sleeper, thief = await acquainted(loopback, "ast")
    address, own = sleeper.address, a.address
    await loopback.stop("s")
    await rotate(a, "t")
    await loopback.stop("a")
    await rotate(thief, "a")
    sleeper = await loopback.start("s", listen=address)
    await until(lambda: sleeper.trust.cookie == thief.trust.cookie)

    a = await loopback.start("a", listen=own)

    with pytest.raises(Unreachable):
        await sleeper.call("a", PING, 10)
    with pytest.raises(Unreachable):
        await a.call("s", PING, 10)
    await asyncio.sleep(catching_up.RETRY_INTERVAL * 5)  # Nothing is to come of a's offers meanwhile.
    assert a.trust.cookie not in [it.text for it in sleeper.trust.driver.cookies]
    assert any("node-s has yet to catch up" in it for it in a.status().warnings)


@pytest.mark.slow
async def test_two_rotations_at_once_do_not_split_the_mesh(loopback):
    a, b = await acquainted(loopback, "ab")
    outcomes = await asyncio.gather(rotate(a), rotate(b), return_exceptions=True)
    assert any("changing the cookie too" in str(it) for it in outcomes)
    assert a.trust.cookie == b.trust.cookie


@pytest.mark.slow
async def test_a_rotation_is_finished_by_the_others_if_the_asking_node_stops(loopback, monkeypatch):
    monkeypatch.setattr(driver, "MAX_OVERLAP", 1.0)
    a, b, thief = await acquainted(loopback, "abt")
    rotating = asyncio.create_task(rotate(a, "t"))
    await until(lambda: b.trust.driver.overlapping)
    rotating.cancel()
    await loopback.stop("a")
    with pytest.raises(Unreachable, match=COOKIE_CHANGED):
        await thief.call("b", PING, 10)
    await until(lambda: not b.trust.driver.overlapping)
    with pytest.raises(Unreachable, match=WRONG_COOKIE):
        await b.call("t", PING, 10)
