"""A stopped node's folder is copied, moved or restored, on a simulated network."""

import asyncio
import shutil

import pytest

from tests.cluster.stories import ROOM, Story, simulated
from tests.cluster.whole_nodes import Cluster

pytestmark = pytest.mark.slow


@pytest.fixture
def story(tmp_path):
    return Story(Cluster(tmp_path, 3, seed=0))


def reporting(story):
    return [it for it in story.hosts if "Two data folders" in str(it.router.status().warnings)]


async def run_from(story, folder):
    story.old.crash()
    story.old.folder = folder
    await story.old.boot()
    await story.heal()
    await asyncio.sleep(15)


async def read(host, room_id):
    return (await host.call("read_transcript", room_id=room_id)).model_dump_json()


@simulated
async def test_folders_that_take_turns_are_reported_and_lose_no_post(story, caplog):
    old, original = story.old, story.old.folder
    await story.settle()
    old.crash()
    copy = shutil.copytree(original, original.with_name("copy"))
    written = []
    for turn, folder in enumerate([copy, original, copy, original]):
        await run_from(story, folder)
        assert reporting(story) == (story.hosts if turn else [])
        for room_id, text in written:
            assert (await read(old, room_id)).count(text) == 1
        await old.call("create_room", id=f"room-{turn}")
        for room_id in ROOM, f"room-{turn}":
            written.append((room_id, f"word{len(written)}"))
            await story.post(old, written[-1][1], room_id)
        await asyncio.sleep(5)
    assert "Two data folders have run as node n0" in caplog.text


@simulated
async def test_a_copy_that_wrote_only_in_private_is_reported_beyond_a_restart(story):
    old, original = story.old, story.old.folder
    await story.settle()
    old.crash()
    await run_from(story, shutil.copytree(original, original.with_name("copy")))
    await old.call("create_room", id="diary", visibility="private")
    await run_from(story, original)
    await run_from(story, original)
    assert reporting(story) == story.hosts


@simulated
async def test_a_crash_a_move_and_a_restore_raise_no_alarm(story):
    old, late = story.old, story.hosts[2]
    await story.settle()
    backup = await story.back_up()
    await run_from(story, old.folder)
    old.crash()
    await run_from(story, old.folder.rename(old.folder.with_name("moved")))
    assert story.owner() is old
    late.crash()
    await story.restore(backup)
    await asyncio.sleep(25)
    await late.boot()
    await run_from(story, old.folder)
    assert reporting(story) == []
    assert "a copy" not in str(old.router.status().warnings)


@simulated
async def test_what_a_copy_took_while_cut_off_is_merged_when_it_returns(story):
    old, original = story.old, story.old.folder
    await story.cut_off()
    old.crash()
    old.folder = copy = shutil.copytree(original, original.with_name("copy"))
    await old.boot()
    await story.post(old, "from the copy")
    old.crash()
    await run_from(story, original)
    await story.post(old, "from the original")
    await asyncio.sleep(5)
    await run_from(story, copy)
    assert reporting(story) == story.hosts
    assert sorted(story.texts(story.owner())) == ["from the copy", "from the original"]


def test_with_no_peer_a_copy_notices_an_original_that_has_run_since(tmp_path):
    async def story(cluster):
        [host] = cluster.hosts
        original = host.folder
        host.crash()
        copy = shutil.copytree(original, tmp_path / "copy")
        for folder, reports in (copy, 0), (copy, 0), (original, 0), (copy, 1):
            host.crash()
            host.folder = folder
            await host.boot()
            await asyncio.sleep(2)
            assert str(host.router.status().warnings).count("Two data folders") == reports

    Cluster(tmp_path, 1, seed=0).run(story)


def test_with_no_peer_a_copy_says_so_at_its_first_start_and_a_move_does_not(tmp_path, monkeypatch, caplog):
    async def story(cluster):
        [host] = cluster.hosts

        async def report_after(change):
            host.crash()
            host.folder = change(host.folder)
            await host.boot()
            await asyncio.sleep(2)
            return " ".join(host.router.status().warnings)

        def link(folder):
            (tmp_path / "mounted").symlink_to(folder)
            return tmp_path / "mounted"

        def change_modes(folder):
            for file in folder.iterdir():
                file.chmod(0o700)
            return folder

        def move_by_copying(name):
            def move(folder):
                moved = shutil.copytree(folder, tmp_path / name)
                shutil.rmtree(folder)
                return moved

            return move

        assert await report_after(lambda it: it.rename(tmp_path / "renamed")) == ""
        assert await report_after(move_by_copying("other-disk")) == ""
        assert await report_after(change_modes) == ""
        monkeypatch.setattr("platform.node", lambda: "container")
        assert await report_after(link) == ""

        assert "is a copy" in await report_after(lambda it: shutil.copytree(it, tmp_path / "copy"))
        assert "is a copy" in caplog.text
        assert "is a copy" in await report_after(lambda it: it)
        (tmp_path / "other-disk").rename(tmp_path / "put-away")
        await asyncio.sleep(15)
        assert host.router.status().warnings == []

        monkeypatch.setattr("platform.node", lambda: "other-machine")
        assert "may be a copy" in await report_after(move_by_copying("sent"))

    Cluster(tmp_path, 1, seed=0).run(story)
