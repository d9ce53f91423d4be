"""Three simulated nodes, and the steps of a story in which one of them is lost or restored."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from functools import wraps

from council_node.store.folder import DATABASE_FILE
from tests.cluster.whole_nodes import MIRRORS
from tests.support.disks import owned_in, select, unsettled
from tests.support.restoring import restore

ROOM = "design"


class Story:
    """The first of three hosts owns a mirrored room."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.hosts = cluster.hosts
        self.old, self.other, _ = cluster.hosts

    async def post(self, host, text, room_id=ROOM, **more):
        posted = await host.call("post_to_room", room_id=room_id, author="ada", message=text, **more)
        assert not posted.queued
        return posted.message_id

    async def settle(self, hosts=None):
        folders = [host.folder for host in hosts or self.hosts]
        await self.cluster.until(lambda: unsettled(folders, min(MIRRORS, len(folders) - 1)), 90)

    async def cut_off(self):
        await self.settle()
        await asyncio.sleep(2)  # A new copy's position is at first that of the start of its snapshot.
        self.sever()
        await self.until_missed(self.old)

    def sever(self):
        for host in self.hosts[1:]:
            self.cluster.network.cuts |= {(host.name, self.old.name), (self.old.name, host.name)}

    async def until_missed(self, host):
        def still_there():
            peers = self.other.router.mesh.peers()
            return [it.state for it in peers if it.name == host.name and it.state != "dead"]

        await self.cluster.until(still_there, 60)

    async def adopt(self):
        """Return the room's new owner."""
        report = await self.other.call("adopt_node", node=self.old.name)
        assert report.forgotten, report
        return next(host for host in self.hosts if host.name == report.rooms[0].node)

    async def heal(self):
        self.cluster.network.cuts.clear()
        await self.cluster.until(self.cluster.strangers, 90)

    async def back_up(self):
        backup = self.old.folder.parent / "backup.db"
        with closing(sqlite3.connect(self.old.folder / DATABASE_FILE)) as db:
            db.execute("VACUUM INTO ?", (str(backup),))
        return backup

    async def restore(self, backup):
        wipe(self.old)
        restore(backup, self.old.folder)
        await self.old.boot()

    def owner(self, room_id=ROOM):
        [owner] = [host for host in self.hosts if room_id in [it.name for it in owned_in(host.folder)]]
        return owner

    def texts(self, host, room_id=ROOM):
        query = """SELECT iif(retracted_at IS NULL, content, 'retracted: ' || content)
                   FROM messages JOIN rooms r ON uid = room_uid
                   WHERE r.id = ? AND NOT revised AND author = 'ada' ORDER BY seq"""
        return [text for (text,) in select(host.folder / DATABASE_FILE, query, (room_id,))]

    def visibility(self, host):
        return [it for (it,) in select(host.folder / DATABASE_FILE, "SELECT visibility FROM rooms")]

    def on_disk(self, text):
        files = {host.name: [it for it in host.folder.rglob("*") if it.is_file()] for host in self.hosts}
        return {name for name, own in files.items() if any(text.encode() in it.read_bytes() for it in own)}


def wipe(host):
    host.crash()
    shutil.rmtree(host.folder)


def simulated(test):
    @wraps(test)
    def play(story, **parameters):
        async def begin(_):
            await story.old.call("create_room", id=ROOM)
            await test(story, **parameters)

        story.cluster.run(begin)

    return play
