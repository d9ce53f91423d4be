"""Reading a log from its cursor into the archive, a transaction for each piece."""

import os
import random
from codecs import BOM_UTF8
from contextlib import closing
from itertools import islice

import pytest

from council_node.app import hooks
from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.integrity import find_damage
from council_node.core.transaction import Identity, Writing
from council_node.features.conversations import following, sources, storing
from council_node.features.conversations.masking import mask
from council_node.features.conversations.model import Source
from council_node.store import Transaction
from council_node.store.database import connect, migrations
from tests.support.agent_logs import Claude, Codex, Gemini
from tests.support.log_changes import ChangingLog


class Archive:
    def __init__(self, db):
        self.db = db
        self.tx = Writing(Transaction(db, clock.now()), SYSTEM, Identity("id", "solo"), hooks())

    def sync(self, log, dying_after=None):
        """Return the pieces that were stored."""
        [file] = sources.scan([Source(kind=log.agent, path=str(log.path))]).files.values()
        with closing(following.follow(file, sources.cursor_of(self.tx, file), mask)) as sent:
            pieces = list(islice(sent, dying_after))
        for piece in pieces:
            assert piece.cursor.problem is None
            sources.save_cursors(self.tx, [piece])
            storing.store_excerpts(self.tx, [piece.excerpt])
        return pieces

    def records(self, columns):
        rows = self.db.execute(f"SELECT {columns} FROM conversation_records ORDER BY seq, revision")
        return [tuple(row) for row in rows]

    def texts(self):
        return [text for (text,) in self.records("text")]


@pytest.fixture(scope="module")
def empty():
    with closing(connect(":memory:")) as db:
        db.executescript("\n".join(migrations()))
        yield db


@pytest.fixture
def archive(empty):
    with closing(connect(":memory:")) as db:
        empty.backup(db)
        yield Archive(db)


@pytest.fixture
def log(tmp_path):
    return Claude(tmp_path)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("writer", [Claude, Codex, Gemini])
def test_every_record_that_was_synced_is_held_once(archive, tmp_path, monkeypatch, writer, seed):
    monkeypatch.setattr(following, "PIECE_WEIGHT", 300)
    rng = random.Random(seed)
    changing = ChangingLog(writer(tmp_path), rng)
    synced, seen = set(), set()
    for _ in range(25):
        changing.change()
        seen |= changing.complete_texts()
        if rng.random() < 0.4:
            archive.sync(changing.log, dying_after=rng.randrange(4))
        else:
            archive.sync(changing.log)
            synced |= changing.complete_texts()
        held = archive.texts()
        assert len(held) == len(set(held))
        assert synced <= set(held) <= seen
    assert find_damage(archive.db, hooks()) is None


def test_an_append_is_read_from_the_cursor(archive, log):
    archive.sync(log.say("One", "Two"))
    [piece] = archive.sync(log.say("Three"))
    assert [record.text for record in piece.excerpt.records] == ["Three"]


def test_a_changed_record_is_a_revision_and_can_change_back(archive, log):
    original = log.say("Cone six", "Yes", "Yes").path.read_bytes()
    archive.sync(log)
    log.path.write_bytes(original.replace(b"six", b"ten"))
    archive.sync(log)
    columns = "seq, revision, revised, text"
    others = [(2, 1, 0, "Yes"), (3, 1, 0, "Yes")]
    assert archive.records(columns) == [(1, 1, 1, "Cone six"), (1, 2, 0, "Cone ten"), *others]
    log.path.write_bytes(original)
    archive.sync(log)
    assert archive.records(columns) == [(1, 1, 0, "Cone six"), (1, 2, 1, "Cone ten"), *others]


def test_crlf_and_a_bom_change_nothing(archive, log):
    archive.sync(log.say("One", "Two"))
    before = archive.records("*")
    log.path.write_bytes(BOM_UTF8 + log.path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    [piece] = archive.sync(log)
    assert (len(piece.excerpt.records), piece.cursor.bad_lines) == (2, 0)
    assert archive.records("*") == before


def test_a_last_line_waits_until_it_is_whole_and_the_file_is_still(archive, log):
    line = log.user("Slowly")
    [piece] = archive.sync(log.append(line[:20]))
    assert (archive.texts(), piece.cursor.bad_lines) == ([], 0)
    [piece] = archive.sync(log.append(line[20:-1]))
    assert (archive.texts(), piece.cursor.fingerprint) == ([], "")
    os.utime(log.path, (1e9, 1e9))
    archive.sync(log)
    assert archive.texts() == ["Slowly"]
    [piece] = archive.sync(log.append(b"\n").say("Next"))
    assert (archive.texts(), piece.cursor.bad_lines) == (["Slowly", "Next"], 0)


def test_lines_that_cannot_be_read_are_counted(archive, log, monkeypatch):
    monkeypatch.setattr(following, "MAX_LINE_BYTES", 10_000)
    log.append(log.user("x" * 30_000), b"[1]\n", b"\xff\0\n", b"[" * 5000 + b"\n").say("Kept")
    archive.sync(log)
    [piece] = archive.sync(log.say("Also"))
    assert (archive.texts(), piece.cursor.bad_lines) == (["Kept", "Also"], 4)


def test_text_that_utf8_cannot_spell_is_stored_all_the_same(archive, log):
    archive.sync(log.append(log.user("a ODD b").replace(b"ODD", rb"\ud83d \u0000")))
    [text] = archive.texts()
    assert (text[0], text[-1], "\0" in text) == ("a", "b", False)


def test_long_tool_output_is_kept_whole_and_found_by_its_ends(archive, log):
    output = f"opening {'filler ' * 2000}closing"
    archive.sync(log.append(log.tool("Bash", {"command": "make"}, output)))
    assert output in archive.texts()[-1]
    assert archive.db.execute("SELECT 1 FROM conversation_words('opening closing')").fetchall()
