"""OpenCode and ZCode."""

import json
import sqlite3
from contextlib import closing

import pytest

from council_node.features.conversations import formats
from council_node.features.conversations.formats.model import UnreadableLog
from council_node.features.conversations.masking import mask
from tests.support.agent_logs import OpenCode, dialogue, read

TOOL = {"type": "tool", "tool": "bash", "state": {"status": "completed", "input": {"a": 1}, "output": "ok"}}


@pytest.fixture
def db(tmp_path):
    return OpenCode(tmp_path / "odd ?#% name")


def texts(reader):
    return [entry.text for _, entries in reader.batches() for entry in entries]


def test_a_session_is_read_and_its_folder_is_left_as_it_was(db):
    session = db.session("Firing", parent_id="elder")
    db.message(session, "user", "Fire it", {"type": "text", "text": "A reminder", "synthetic": True})
    db.message(session, "assistant", {"type": "reasoning", "text": "Hm"}, TOOL, "Done")
    db.execute("INSERT INTO todo VALUES (?, 'Glaze', 'pending', 0)", session)
    before = db.path.read_bytes()

    facts, entries = read("opencode", db.path)

    assert dialogue(entries) == [
        ("user", "Fire it"),
        ("tool", "bash\na: 1"),
        ("tool", "ok"),
        ("assistant", "Done"),
    ]
    assert (facts.native_id, facts.parent, facts.title, facts.directory) == (
        session,
        "elder",
        "Firing",
        "/srv/kiln",
    )
    assert facts.todos == [{"text": "Glaze", "status": "pending"}]
    assert (list(db.root.iterdir()), db.path.read_bytes()) == ([db.path], before)


def test_only_changed_sessions_are_read_again_even_from_the_wal(db):
    db.message(db.session(), "user", "Still")
    part = db.message(db.session(), "user", "Draft")
    first = formats.whole_log("opencode", db.path, mask)
    assert texts(first) == ["Still", "Draft"]
    db.execute("UPDATE part SET time_updated = ?", first.watermark - 1)
    for table in "session", "message":
        db.execute(f"UPDATE {table} SET time_updated = 1")

    with closing(sqlite3.connect(db.path, isolation_level=None)) as running:
        change = json.dumps({"type": "text", "text": "Final"}), first.watermark + 1, part
        running.execute("UPDATE part SET data = ?, time_updated = ? WHERE id = ?", change)
        assert texts(formats.whole_log("opencode", db.path, mask, first.watermark)) == ["Final"]


def test_zcode_orders_by_sequence_and_hides_what_was_injected(db):
    session = db.session()
    for text, sequence in ("Last", None), ("Second", 2), ("First", 1):
        db.message(session, "user", text, sequence=sequence)
    db.message(session, "user", "A recap", semantics={"transcriptVisibility": "hidden"})
    assert texts(formats.whole_log("zcode", db.path, mask)) == ["First", "Second", "Last"]


def test_version_2_wins_for_the_sessions_that_it_has(db):
    upgraded = db.session()
    db.message(upgraded, "user", "Stale")
    db.message(db.session(), "user", "Never upgraded")
    db.execute("CREATE TABLE session_v2 AS SELECT * FROM session WHERE id = ?", upgraded)
    db.execute("CREATE TABLE session_message (id, session_id, type, seq, data)")
    for seq, kind, data in [
        (2, "assistant", {"content": [{"type": "text", "text": "Done"}, TOOL]}),
        (1, "user", {"text": "Fresh"}),
        (3, "synthetic", {"text": "A reminder"}),
    ]:
        db.execute(
            "INSERT INTO session_message VALUES (?, ?, ?, ?, ?)", seq, upgraded, kind, seq, json.dumps(data)
        )
    reader = formats.whole_log("opencode", db.path, mask)
    assert texts(reader) == ["Fresh", "Done", "bash\na: 1", "ok", "Never upgraded"]


def test_a_long_session_comes_in_batches(db):
    db.message(db.session(), "user", *(letter * 600_000 for letter in "abc"))
    batches = formats.whole_log("opencode", db.path, mask).batches()
    assert [[entry.text[0] for entry in entries] for _, entries in batches] == [["a", "b"], ["c"]]


def test_a_bad_row_is_counted_and_the_rest_goes_on(db):
    session = db.session()
    db.execute("UPDATE part SET data = x'ff7b' WHERE id = ?", db.message(session, "user", "Lost"))
    db.message(session, "user", "Kept")
    reader = formats.whole_log("opencode", db.path, mask)
    assert (texts(reader), reader.bad_records) == (["Kept"], 1)


@pytest.mark.parametrize(
    ("content", "reason"), [(b"text" * 100, "not a database"), (b"", "no table of sessions")]
)
def test_another_kind_of_file_is_refused(tmp_path, content, reason):
    (tmp_path / "x.db").write_bytes(content)
    with pytest.raises(UnreadableLog, match=reason):
        read("opencode", tmp_path / "x.db")


def test_the_older_files_read_as_the_database_that_they_became(db, tmp_path):
    session = db.session("Firing")
    part = db.message(session, "user", "Fire it")
    for name, document in {
        f"session/p/{session}": {
            "title": "Firing",
            "directory": "/srv/kiln",
            "time": {"created": db.now - 2},
        },
        f"message/{session}/m": {"role": "user", "time": {"created": db.now - 1}},
        f"part/m/{part}": {"type": "text", "text": "Fire it"},
    }.items():
        path = tmp_path / f"storage/{name}.json"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(document))
    (found,) = formats.log_files("opencode", tmp_path / "storage")
    assert read("opencode", found) == read("opencode", db.path)
