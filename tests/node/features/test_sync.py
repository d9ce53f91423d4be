"""Syncs of a node in this process, with its real worker."""

import asyncio
import os
from contextlib import asynccontextmanager

import pytest

from council_node.admin import integrity
from council_node.app import hooks, open_node
from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.integrity import find_damage
from council_node.core.scrubbing import request_scrub, scrub
from council_node.features.conversations import sources, storing
from council_node.features.conversations.model import Source
from council_node.features.conversations.pieces import conversation_id
from council_node.features.conversations.syncer import Syncer
from tests.support.agent_logs import Claude, Codex, OpenCode


class Archive:
    def __init__(self, node):
        self.node = node

    async def sync(self):
        await self.node.services[Syncer].request().ended.wait()
        run = await self.node.services[Syncer].last_run()
        assert run.failure is None
        return run

    async def execute(self, sql, *parameters):
        return await self.node.write(SYSTEM, lambda tx: [tuple(row) for row in tx.rows(sql, parameters)])

    async def texts(self):
        rows = await self.execute("SELECT text FROM conversation_records WHERE NOT revised ORDER BY key")
        return [text for (text,) in rows]


@asynccontextmanager
async def following(folder, *logs):
    (folder / "data").mkdir()
    archive = Archive(await open_node(folder / "data", "solo"))
    try:
        for log in logs:
            await archive.execute("INSERT INTO conversation_sources VALUES (?, ?)", log.agent, str(log.root))
        yield archive
    finally:
        await archive.node.close()


async def test_only_what_changed_is_read_and_what_is_deleted_stays(tmp_path):
    codex = Codex(tmp_path / "codex").say("Why did it crack?", "It cooled too fast.")
    database = OpenCode(tmp_path / "opencode")
    session = database.session("Glazes")
    database.message(session, "user", "Mix a celadon")
    async with following(tmp_path, codex, database) as archive:
        first = await archive.sync()
        assert (first.files_read, first.new_conversations, first.new_records) == (2, 2, 3)
        assert (await archive.sync()).files_read == 0

        codex.path.unlink()
        database.message(session, "assistant", "Mixed")
        assert (await archive.sync()).new_records == 1
        assert await archive.texts() == ["Why did it crack?", "It cooled too fast.", "Mix a celadon", "Mixed"]


async def test_a_bad_line_or_file_is_reported_and_the_rest_goes_on(tmp_path):
    log = Codex(tmp_path / "codex")
    log.append(log.user("Before"), b"{broken\n", log.assistant("After"))
    (log.path.parent / "packed.jsonl.zst").write_bytes(b"not packed at all")
    os.mkfifo(log.path.parent / "pipe.jsonl")
    gone = Claude(tmp_path / "claude")
    gone.root = tmp_path / "gone"
    async with following(tmp_path, log, gone) as archive:
        run = await archive.sync()
        assert await archive.texts() == ["Before", "After"]
        assert run.bad_lines == 1
        named = {os.path.basename(error.path) for error in run.errors}  # noqa: PTH119
        assert named == {"gone", "pipe.jsonl", "packed.jsonl.zst", log.path.name}


async def test_the_daily_pass_catches_a_rewrite_that_leaves_the_fingerprint_alone(tmp_path):
    log = Claude(tmp_path / "claude").say("Fire to cone six")
    async with following(tmp_path, log) as archive:
        await archive.sync()
        log.path.write_bytes(log.path.read_bytes().replace(b"six", b"ten"))
        [file] = sources.scan([Source(kind="claude", path=str(log.root))]).files.values()
        await archive.execute("UPDATE conversation_cursors SET fingerprint = ?", file.fingerprint)
        assert (await archive.sync()).files_read == 0

        await archive.execute("UPDATE meta SET value = value - ? WHERE key = 'logs_verified_at'", clock.DAY)
        assert (await archive.sync()).new_revisions == 1
        assert await archive.texts() == ["Fire to cone ten"]


async def test_a_purge_leaves_no_byte_and_no_sync_undoes_it(tmp_path):
    log = Claude(tmp_path / "claude").say("The xylophonist's recipe", "Noted")
    Claude(log.root).say("Another matter")

    def purge(tx):
        request_scrub(tx)
        return storing.purge(tx, conversation_id("claude", log.native_id))

    def stored():
        return b"".join(path.read_bytes() for path in archive.node.store.folder.glob("*.db*"))

    async with following(tmp_path, log) as archive:
        await archive.sync()
        assert b"xylophonist" in await asyncio.to_thread(stored)
        assert await archive.node.write(SYSTEM, purge) == 2
        assert await scrub(archive.node.store)
        log.say("The xylophonist again")
        assert (await archive.sync()).files_read == 1
        assert await archive.texts() == ["Another matter"]
        assert await archive.node.store.read_at_length(lambda db: find_damage(db, hooks())) is None
    assert b"xylophonist" not in stored()


@pytest.mark.slow
async def test_a_damaged_word_index_is_rebuilt(tmp_path):
    async with following(tmp_path, Claude(tmp_path / "claude").say("A celadon glaze")) as archive:
        await archive.sync()
        await archive.execute("INSERT INTO conversation_words (conversation_words) VALUES ('delete-all')")
        assert await integrity.check_and_heal(archive.node.store, hooks())
        assert await archive.execute("SELECT rowid FROM conversation_words('celadon')") == [(1,)]
        assert not await integrity.check_and_heal(archive.node.store, hooks())
