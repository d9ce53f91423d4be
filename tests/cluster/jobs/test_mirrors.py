"""Mirrors of whole nodes, on a simulated network and clock."""

import asyncio
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from council_cluster.jobs.mirroring.placement import Placement
from council_cluster.jobs.mirroring.source import Source
from council_node.admin import upkeep
from council_node.admin.invitations.operations import Invitations
from council_node.base.errors import Conflict
from council_node.replication.mirrors.intake import Intake
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.rows import export
from council_node.store.folder import DATABASE_FILE
from tests.cluster.whole_nodes import Cluster
from tests.support.mirrors import differences, holds_text, mirror_file
from tests.support.restoring import restore

NODES = [f"node-{number}" for number in range(60)]


def placed(copies, candidates, present=None, owners=None):
    """Each owner's holders."""
    return {
        owner: Placement(
            owner,
            copies,
            frozenset(candidates) - {owner},
            frozenset(present or candidates) - {owner},
            owner in candidates,
        ).holders()
        for owner in owners or candidates
    }


def load(holders):
    return Counter(node for nodes in holders.values() for node in nodes)


def test_each_node_holds_for_two_owners_and_a_newcomer_takes_only_its_share():
    before, after = placed(2, NODES), placed(2, [*NODES, "new"])
    assert load(after) == dict.fromkeys([*NODES, "new"], 2)
    assert [set(after[it]) - set(before[it]) for it in NODES if after[it] != before[it]] == [{"new"}] * 2


def test_owners_that_hold_nothing_spread_evenly_over_those_that_do():
    laptops = [f"laptop-{number}" for number in range(600)]
    assert all(200 < share < 280 for share in load(placed(2, "abcde", owners=laptops)).values())


def test_a_nap_moves_nothing_unless_every_holder_naps():
    assert placed(2, "abcde", present="bcde") == placed(2, "abcde")
    assert all("d" in nodes for nodes in placed(2, "abcde", present="d", owners="abce").values())
    assert set(placed(0, "abcd").values()) == {()}


def test_a_copy_is_spare_only_once_the_holders_have_theirs():
    awake, asleep = (Placement("owner", 2, frozenset("ab"), frozenset(present)) for present in ("ab", ""))
    assert [awake.is_covered(whole_at) for whole_at in ("", "a", "ab")] == [False, False, True]
    assert not asleep.is_covered("")


def play(tmp_path, story, *settings):
    """One host for each dict of settings."""
    cluster = Cluster(tmp_path, len(settings), seed=1)
    for host, own in zip(cluster.hosts, settings, strict=True):
        configure(host, **own)
    cluster.run(lambda _: story(cluster, *cluster.hosts))


def configure(host, **settings):
    host._config = replace(host._config, **settings)


async def post(host, text, room="design"):
    return (await host.call("post_to_room", room_id=room, author="ada", message=text)).message_id


def copies(host):
    return host.router.node.services[MirrorSet].copies()


def level(cluster, holder, owner):
    return cluster.until(lambda: [str(it) for it in differences(holder.folder, owner.folder)], 30)


def comes_true(cluster, condition):
    return cluster.until(lambda: [] if condition() else ["It never did"], 60)


def contents(holder, owner, condition="1"):
    with closing(sqlite3.connect(mirror_file(holder.folder, owner.folder))) as db:
        return [
            text for (text,) in db.execute(f"SELECT content FROM messages WHERE {condition} ORDER BY seq")
        ]


def holders_of(cluster, owner):
    return [it for it in cluster.hosts if any(copy.owner == owner.node_id for copy in copies(it))]


def test_only_the_chosen_nodes_ask_an_owner_and_they_hold_all_its_rooms(tmp_path, monkeypatch):
    asked, plan = set(), Source.plan

    async def noted(source, request):
        asked.add(request.mirror)
        return await plan(source, request)

    monkeypatch.setattr(Source, "plan", noted)

    async def story(cluster, owner, *_):
        for number in range(8):
            await owner.call("create_room", id=f"room-{number}")
        await asyncio.sleep(10)
        holders = holders_of(cluster, owner)
        assert [len(copies(it)) for it in holders] == [8, 8]
        assert asked == {it.node_id for it in holders}

        holders[0].crash()
        shutil.rmtree(holders[0].folder / "mirrors")
        await holders[0].boot()
        await level(cluster, holders[0], owner)

    play(tmp_path, story, *[{}] * 5)


def test_a_former_holder_keeps_its_copy_while_a_new_one_is_away(tmp_path):
    async def story(cluster, owner, former, awake, asleep):
        await owner.call("create_room", id="design")
        await level(cluster, former, owner)
        await level(cluster, awake, owner)
        owner.crash()
        configure(asleep, hold_mirrors=True)
        configure(former, hold_mirrors=False)
        await asleep.boot()
        await asleep.leave()
        await former.boot()
        await owner.boot()
        await post(owner, "later")
        await asyncio.sleep(15)
        assert contents(former, owner) == ["later"]

        await asleep.boot()
        await comes_true(cluster, lambda: not copies(former))
        assert contents(asleep, owner) == ["later"]

    play(tmp_path, story, {}, {}, {}, {"hold_mirrors": False})


def test_a_node_that_stops_leaves_a_copy_of_its_very_first_room(tmp_path):
    async def story(cluster, owner, holder):
        await owner.call("create_room", id="design")
        await post(owner, "sharedword")
        await owner.leave()
        assert contents(holder, owner) == ["sharedword"]

    play(tmp_path, story, {}, {})


@pytest.mark.parametrize("trimmed", [False, True], ids=["in the log", "past the log"])
def test_a_mirror_that_was_away_removes_first_and_is_never_without_a_copy(tmp_path, monkeypatch, trimmed):
    monkeypatch.setattr(export, "PAGE_ROWS", 5)
    monkeypatch.setattr(upkeep, "EVENTS_KEPT", 2)

    async def story(cluster, owner, holder):
        for room in ("design", "doomed"):
            await owner.call("create_room", id=room)
        _, purged, retracted = [await post(owner, text) for text in ("kept", "purgedword", "retracted")]
        await post(owner, "deletedword", "doomed")
        await owner.call("react_to_message", message_id=retracted, emoji="👍", author="bo")
        await level(cluster, holder, owner)
        holder.crash()
        for number in range(20):
            await post(owner, f"later {number}")
        await owner.call("react_to_message", message_id=retracted, emoji="👍", author="bo")
        await owner.call("delete_messages", message_ids=[purged], purge=True)
        await owner.call("delete_messages", message_ids=[retracted])
        await owner.call("delete_room", room_id="doomed")
        if trimmed:
            await owner.router.node.store.write(upkeep.trim)

        before_each_answer, take = [], Intake.take

        async def watched(intake, news):
            leaks = holds_text(holder.folder, "purgedword") or holds_text(holder.folder, "deletedword")
            whole = [copy.name for copy in intake.mirror.copies()]
            before_each_answer.append((leaks, whole, contents(holder, owner, "retracted_at IS NULL")[:2]))
            await take(intake, news)

        monkeypatch.setattr(Intake, "take", watched)
        await holder.boot()
        await level(cluster, holder, owner)
        assert before_each_answer[0] == (False, ["design"], ["kept"])
        assert len(before_each_answer) > 4
        assert all(whole == ["design"] for _, whole, _ in before_each_answer)

    play(tmp_path, story, {}, {})


def test_copies_follow_the_settings_of_both_sides(tmp_path):
    async def story(cluster, owner, first, second):
        await owner.call("create_room", id="design")
        await post(owner, "sharedword")
        await level(cluster, first, owner)
        await comes_true(cluster, lambda: owner.router.node.health.latest.rooms_without_copy == 0)
        assert not (second.folder / "mirrors").exists()

        configure(first, hold_mirrors=False)
        configure(second, hold_mirrors=True)
        await second.boot()
        await first.boot()
        await comes_true(cluster, lambda: not holds_text(first.folder, "sharedword"))
        assert [copy.complete for copy in copies(second)] == [True]

        configure(owner, mirrors=0)
        await owner.boot()
        await comes_true(cluster, lambda: not [*(second.folder / "mirrors").iterdir()])
        await comes_true(cluster, lambda: owner.router.node.health.latest.rooms_without_copy == 1)

    play(tmp_path, story, {}, {}, {"hold_mirrors": False})


def test_a_damaged_copy_is_fetched_again(tmp_path):
    async def story(cluster, owner, holder):
        await owner.call("create_room", id="design")
        await post(owner, "hello")
        await level(cluster, holder, owner)
        holder.crash()
        mirror_file(holder.folder, owner.folder).write_bytes(b"no database" * 1000)
        await holder.boot()
        await level(cluster, holder, owner)

        holder.crash()
        with closing(sqlite3.connect(mirror_file(holder.folder, owner.folder))) as db, db:
            db.execute("INSERT INTO message_words (message_words) VALUES ('delete-all')")
            db.execute("UPDATE messages SET content = 'garbled'")
        await holder.boot()
        await level(cluster, holder, owner)

    play(tmp_path, story, {}, {})


@pytest.mark.parametrize("by_hand", [False, True], ids=["restored", "put back by hand"])
def test_an_owner_that_went_back_in_time_erases_nothing(tmp_path, by_hand):
    async def story(cluster, owner, holder):
        await owner.call("create_room", id="design")
        await post(owner, "early")
        owner.crash()
        shutil.copy(owner.folder / DATABASE_FILE, tmp_path / "backup.db")
        await owner.boot()
        await post(owner, "lateword")
        await level(cluster, holder, owner)
        owner.crash()
        if by_hand:
            shutil.copy(tmp_path / "backup.db", owner.folder / DATABASE_FILE)
        else:
            restore(tmp_path / "backup.db", owner.folder)
        await owner.boot()
        await asyncio.sleep(30)

        for host in (owner, holder):
            assert "lateword" in (await host.call("read_transcript", room_id="design")).model_dump_json()

    play(tmp_path, story, {}, {})


def test_forgetting_a_node_deletes_its_copies_only_when_told_to(tmp_path):
    async def story(cluster, owner, holder):
        await owner.call("create_room", id="design")
        await post(owner, "sharedword")
        await level(cluster, holder, owner)
        owner.crash()
        await comes_true(cluster, lambda: [peer.state for peer in holder.router.mesh.peers()] == ["dead"])
        holder.router.node.services.add(holder.router.mesh, Invitations)
        with pytest.raises(Conflict, match="council adopt"):
            await holder.call("forget_node", node=owner.name)
        await asyncio.sleep(5)
        assert contents(holder, owner) == ["sharedword"]

        await holder.call("forget_node", node=owner.name, discard_copies=True)
        await comes_true(cluster, lambda: not holds_text(holder.folder, "sharedword"))

    play(tmp_path, story, {}, {})


def test_a_mirror_that_falls_silent_shows_as_lag(tmp_path):
    async def story(cluster, owner, holder):
        await owner.call("create_room", id="design")
        await level(cluster, holder, owner)
        async with holder.router.node.services[MirrorSet].mirrors()[0].changing:
            await post(owner, "held up")
            await asyncio.sleep(3)
            assert owner.router.node.health.latest.mirror_lag_ms > 2000
        await comes_true(cluster, lambda: owner.router.node.health.latest.mirror_lag_ms == 0)

    play(tmp_path, story, {}, {})


def test_a_node_that_stops_leaves_its_mirror_every_post_that_it_acknowledged(tmp_path):
    async def story(cluster, owner, holder):
        await owner.call("create_room", id="design")
        await level(cluster, holder, owner)
        await owner.call("create_room", id="newest")
        acknowledged = []

        async def keep_posting():
            while True:
                text = f"Forwarded, number {len(acknowledged)}."
                if (await holder.call("post_to_room", room_id="design", author="ada", message=text)).queued:
                    return
                acknowledged.append(text)

        posting = asyncio.create_task(keep_posting())
        await asyncio.sleep(0.1)
        await post(owner, "The last word.", room="newest")
        await owner.leave()
        await posting

        assert acknowledged
        assert [it for it in [*acknowledged, "The last word."] if not holds_text(holder.folder, it)] == []

    play(tmp_path, story, {}, {})
