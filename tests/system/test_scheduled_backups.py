import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from council_cluster.routing.router import Router
from council_node.admin.backups.known import known_backups
from council_node.admin.backups.schedule import BackupSettings, Schedule
from council_node.app import catalog, open_node
from council_node.base import clock
from council_node.core.caller import OPERATOR
from council_node.store.events import latest_seq
from tests.cluster.loopback import until
from tests.support.waiting import wait_until

DAILY = BackupSettings(hours=24, keep=2, place=Path("backups"))


class Solo:
    async def open(self, folder):
        self.node = await open_node(folder, "solo")
        self.router = Router(self.node)
        self.place = folder / DAILY.place

    async def call(self, tool, **arguments):
        operation = catalog().operations[tool]
        return await self.router.call(operation, operation.arguments(**arguments), OPERATOR)

    async def tick(self, settings=DAILY):
        await self.node.services[Schedule].back_up_if_due(settings)
        return sorted(self.place.glob("scheduled-*"))


@pytest.fixture
async def solo(tmp_path):
    solo = Solo()
    await solo.open(tmp_path / "data")
    yield solo
    await solo.node.close()


@pytest.fixture
def sleep(monkeypatch):
    def sleep(hours):
        now = clock.now
        monkeypatch.setattr(clock, "now", lambda: now() + hours * clock.HOUR)

    return sleep


async def test_the_schedule_outlasts_a_restart_and_a_move_and_removes_only_its_own(solo, sleep, tmp_path):
    [first] = await solo.tick()
    await solo.node.close()
    await solo.open((tmp_path / "data").rename(tmp_path / "moved"))
    assert [it.name for it in await solo.tick()] == [first.name]
    stranger = solo.place / first.name.replace("-2", "-1")
    stranger.write_text("not the node's")
    for _ in range(2):
        sleep(25)
        files = await solo.tick()
    assert (len(files), stranger in files, solo.place / first.name in files) == (3, True, False)
    sleep(-1000)
    assert await solo.tick() != files


async def test_a_failure_is_reported_until_a_backup_works_and_removes_nothing(solo, tmp_path, caplog):
    good = await solo.tick()
    last = (await solo.call("cluster_status")).last_backup
    unmounted = replace(DAILY, keep=1, place=tmp_path / "disk" / "council")
    assert await solo.tick(unmounted) == good
    status = await solo.call("cluster_status")
    [warning] = status.warnings
    assert "failed: No such file or directory" in warning
    assert warning in caplog.text
    assert status.last_backup == last
    (tmp_path / "disk").mkdir()
    assert await solo.tick(unmounted) == []
    status = await solo.call("cluster_status")
    assert (status.warnings, len(list(unmounted.place.iterdir()))) == ([], 1)
    assert status.last_backup > last


def rooms_and_position(backup):
    with closing(sqlite3.connect(backup)) as db:
        return db.execute("SELECT id FROM rooms ORDER BY id").fetchall(), latest_seq(db)


async def test_a_purge_reaches_them_but_takes_neither_a_deleted_room_nor_a_file(solo, sleep):
    for room in "log", "mistake":
        await solo.call("create_room", id=room)
    posted = await solo.call("post_to_room", room_id="log", author="ada", message="hunter2")
    await solo.tick()
    sleep(25)
    damaged, good = await solo.tick()
    damaged.write_bytes(b"no database" * 1000)
    before = rooms_and_position(good)
    assert b"hunter2" in good.read_bytes()
    solo.node.start(solo.router)
    await solo.call("delete_room", room_id="mistake")
    await solo.call("delete_messages", message_ids=[posted.message_id], purge=True)
    await until(lambda: b"hunter2" not in good.read_bytes())
    assert rooms_and_position(good) == before
    assert known_backups(solo.node.store.folder) == [f"backups/{damaged.name}"]


@pytest.mark.slow
def test_the_settings_give_a_backup_whose_age_is_shown_and_that_can_be_restored(nodes):
    node = nodes.start()
    node.call("create_room", id="log")
    assert "council_backup_age_seconds +Inf" in node.http.get("/metrics").text
    node.stop()
    (node.data_dir / "council.toml").write_text('backup_hours = 24\nbackup_dir = "spare"\n')
    node.start()
    wait_until(lambda: node.call("cluster_status").get("last_backup"))
    assert re.search(r"^council_backup_age_seconds \d", node.http.get("/metrics").text, re.MULTILINE)
    assert "Last backup</dt><dd><time" in node.http.get("/status").text
    assert re.search("Last backup of this node: (?!none)", node.cli("status").stdout)
    node.stop()
    [backup] = (node.data_dir / "spare").iterdir()
    assert "Rooms: 1." in node.cli("restore", str(backup)).stdout
