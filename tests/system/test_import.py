"""`council import` and COUNCIL_DB, on databases that Council Hub wrote and on ones made to be odd."""

import json
import shutil
import sqlite3
import uuid
from contextlib import closing

import pytest

from tests.support.nodes import unique
from tests.support.requirements import require_shared
from tests.support.waiting import wait_until

NOON = "2026-03-01 12:00:00"


class Hub:
    """A Council Hub database with only the tables and columns that a test fills."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.room = unique()
        self._stem = uuid.uuid4().hex
        self.sql("CREATE TABLE rooms (id, description)")
        self.sql("CREATE TABLE messages (id, room_id, author, content)")
        self.add("rooms", id=self.room, created_at=NOON)

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.folder / "council.db")) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            return db.execute(statement, parameters).fetchall()

    def add(self, table, **row):
        self.sql(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
        for column in row.keys() - {info[1] for info in self.sql(f"PRAGMA table_info({table})")}:
            self.sql(f"ALTER TABLE {table} ADD {column}")
        self.sql(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
        )

    def id(self, number):
        return f"{self._stem[:8]}-{number:04x}-7000-8000-{self._stem[-12:]}"

    def post(self, number, content, **columns):
        usual = {"id": self.id(number), "room_id": self.room, "author": "claude", "timestamp": NOON}
        self.add("messages", **usual | columns, content=content)

    def archive(self, name, text):
        (self.folder / "archives").mkdir(exist_ok=True)
        (self.folder / "archives" / f"{name}.md").write_text(text)

    def into(self, node):
        report = node.call("import_council_hub", path=str(self.folder))
        assert report["state"] == "done", report["error"]
        return report


@pytest.fixture
def hub(tmp_path):
    return Hub(tmp_path / "hub")


def sample(version, tmp_path):
    folder = shutil.copytree(require_shared(f"samples/council-hub/{version}"), tmp_path / version)
    return folder, json.loads((folder / "expected.json").read_text())


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def messages(node, room):
    return node.call("get_messages", room_id=room, last_n=50)["messages"]


def texts(node, room):
    return [message["content"] for message in messages(node, room)]


def details(node, room):
    return next(one for one in node.call("list_rooms", search=room)["rooms"] if one["id"] == room)


def oddities(report):
    return {oddity["kind"]: oddity["count"] for oddity in report["oddities"]}


def added(report):
    return {table: count["added"] for table, count in report["counts"].items() if count["added"]}


def assert_reads(node, expected):
    for read in expected["reads"]:
        text = node.say(read["tool"], **read["arguments"]).text
        assert [part for part in read["has"] if part not in text] == [], (read, text)
        assert [part for part in read["lacks"] if part in text] == [], (read, text)


def test_the_newest_sample_is_imported_before_the_first_start(nodes, tmp_path):
    folder, expected = sample("v0.55.0", tmp_path)
    before, node = contents(folder), nodes.new()

    done = node.cli("import", str(folder), "--json")

    assert done.returncode == 0, done.stderr
    assert "Importing" in done.stderr
    assert added(json.loads(done.stdout)) == expected["rows"]
    assert not (node.data_dir / "import-scratch").exists()
    assert_reads(node.start(), expected)
    draft = next(one for one in messages(node, "api-auth-redesign") if one["message_type"] == "draft")
    assert draft["reactions"] == {"👍": ["claude", "codex"]}
    assert draft["created_at"] == "2026-12-25T04:27:12Z"
    assert details(node, "billing retries")["updated_at"] == "2026-12-25T04:27:13Z"
    assert "ambiguous" in node.say("get_messages", message_ids="01a2ab73").text
    assert "quarter" in node.say("get_messages", message_ids=draft["handle"]).text

    again = node.cli("import", str(folder / "council.db"))
    assert ["messages", "15", "0", "15"] in [line.split() for line in again.stdout.splitlines()]
    assert added(node.call("import_council_hub")) == {}
    assert contents(folder) == before


def test_council_db_is_imported_at_the_first_start_only(nodes, tmp_path):
    folder, expected = sample("v0.5.3", tmp_path)
    node = nodes.start(db=folder / "council.db")

    assert added(node.call("import_council_hub")) == {t: n for t, n in expected["rows"].items() if n}
    assert_reads(node, expected)
    first, reply, *_ = messages(node, "cache-design")
    assert reply["reply_to"]["id"] == str(uuid.UUID(first["id"]))
    assert first["pinned"]
    assert details(node, "cache-design")["tags"] == ["cache", "perf"]

    node.restart()
    assert node.call("import_council_hub")["state"] == "none"


@pytest.mark.slow
def test_a_killed_import_goes_on_at_the_next_start(nodes, hub):
    hub.sql(
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
           INSERT INTO messages SELECT i, ?, 'codex', 'Trial ' || i FROM n""",
        hub.room,
    )
    node = nodes.start()
    node.call("import_council_hub", path=str(hub.folder), wait_seconds=0)
    wait_until(lambda: "messages" in added(node.call("import_council_hub", wait_seconds=0)), "messages")
    node.call("create_room", id="meanwhile")
    node.kill()
    assert (node.data_dir / "import-scratch").exists()

    node.env["COUNCIL_DB"] = str(hub.folder)
    count = node.start().call("import_council_hub")["counts"]["messages"]

    assert 0 < count["known"] == 6000 - count["added"] < 6000
    assert details(node, hub.room)["message_count"] == 6000
    assert texts(node, hub.room) == [f"Trial {number}" for number in range(5951, 6001)]
    assert not (node.data_dir / "import-scratch").exists()


def test_what_is_no_such_database_is_refused_by_name(node, hub, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database")
    (tmp_path / "cut.db").write_bytes((hub.folder / "council.db").read_bytes()[:5000])
    hub.sql("DROP TABLE messages")
    own = node.data_dir / "council-mesh.db"
    for path in (tmp_path / "notes.txt", tmp_path / "absent", own):
        assert str(path) in node.say("import_council_hub", path=str(path)).text
        assert node.refusal("import_council_hub", path=str(path)).status in (400, 404)
    assert "cut.db" in node.call("import_council_hub", path=str(tmp_path / "cut.db"))["error"]
    refused = node.cli("import", str(hub.folder))
    assert refused.returncode == 1
    assert f"{hub.folder}/council.db is not a Council Hub database" in refused.stderr
    assert "full path" in node.say("import_council_hub", path="council.db").text


def test_odd_revisions_become_straight_lineages(node, hub):
    hub.post(1, "first", revised=1, reactions='{"👍": ["codex"]}', pinned=1)
    hub.post(2, "one fork", revises=hub.id(1))
    hub.post(3, "newer fork", revises=hub.id(1), pinned=1)
    hub.post(4, "its successor was purged", revised=1)
    hub.post(5, "a secret", revised=1, retracted_at=NOON)
    hub.post(6, "no secret", revises=hub.id(5))
    hub.post(7, "round", revises=hub.id(8), revised=1)
    hub.post(8, "and round", revises=hub.id(7))
    hub.post(9, "a reply", reply_to=hub.id(2)[:13])
    hub.add("message_links", id=hub.id(20), from_id=hub.id(6), to_id=hub.id(2), relation="refines")
    hub.add("message_links", id=hub.id(21), from_id=hub.id(6), to_id=hub.id(99), relation="refines")

    report = hub.into(node)

    assert texts(node, hub.room) == ["newer fork", "", "no secret", "and round", "a reply"]
    head = messages(node, hub.room)[0]
    assert (head["pinned"], head["reactions"]) == (True, {"👍": ["codex"]})
    assert details(node, hub.room)["message_count"] == 5
    links = node.say("get_links", message_id=hub.id(3)).text
    assert all(part in links for part in (hub.id(20), hub.id(9)))
    assert "a secret" not in node.say("get_messages", message_ids=hub.id(6), history=True).text
    assert oddities(report) == dict.fromkeys(
        ["forked_revisions", "lost_revision", "prefix_reference", "several_pins", "dead_link"], 1
    )


def test_odd_values_are_kept_and_reported(node, peer, hub):
    gone, odd_id = unique("gone"), unique("Odd")
    hub.post(1, "offset", timestamp="2026-03-01T13:00:00.25+02:00", message_type="code", id=odd_id)
    hub.post(2, b"caf\xe9", timestamp=None, author=None, reactions="{", reply_to=hub.id(99))
    hub.post(3, None, id="two\nlines", supersedes=0)
    hub.post(4, "homeless", room_id=gone)
    hub.add("rooms", id=f"{hub.room}\nsecret", status="stuck", visibility="privat")
    hub.add("notebook_entries", id=hub.id(30), notebook_id=gone, position=1, kind="ref", ref_id=hub.id(99))

    report = hub.into(node)

    first, second, _ = messages(node, hub.room)
    assert (first["id"], first["message_type"]) == (odd_id, "code")
    assert first["created_at"] == second["created_at"] == "2026-03-01T11:00:00.250000Z"
    assert texts(node, hub.room) == ["offset", "caf\ufffd", ""]
    assert texts(node, gone) == ["homeless"]
    assert peer.refusal("read_room", room_id=gone).status == 404
    assert details(node, f"{hub.room} secret")["visibility"] == "private"
    assert set(oddities(report)) == {
        *("unusual_id", "replaced_id", "unknown_type", "unreadable_time", "not_utf8", "unreadable_reactions"),
        *("dead_reference", "missing_room", "unknown_status", "unknown_visibility"),
        *("dead_entry", "missing_notebook"),
    }


def test_summaries_and_cursors_keep_their_places(node, hub):
    for number, text in ((1, "long ago"), (2, "in short"), (4, "since then")):
        hub.post(number, text, is_summary=number == 2)
    hub.add("agent_cursors", agent="Gemini", room_id=hub.room, cursor_message_id=hub.id(3))

    assert oddities(hub.into(node)) == {"inexact_cursor": 1}

    transcript = node.say("read_transcript", room_id=hub.room).text
    assert [text in transcript for text in ("long ago", "in short", "since then")] == [False, True, True]
    with closing(sqlite3.connect(f"file:{node.data_dir}/council-mesh.db?mode=ro", uri=True)) as db:
        cursors = "SELECT agent, seq FROM read_cursors JOIN rooms ON uid = room_uid WHERE id = ?"
        assert db.execute(cursors, (hub.room,)).fetchall() == [("gemini", 2)]


def test_a_repeat_takes_what_is_new_and_revives_nothing(node, hub):
    doomed, skill = unique(), unique("skill")
    hub.add("rooms", id=doomed, created_at=NOON)
    hub.add("skills", name=skill, content="Old advice")
    for number, text in enumerate(["purged here at once", "retracted here", "retracted there", "edited"], 1):
        hub.post(number, text, reactions='{"👍": ["codex"]}')
    hub.post(5, "deleted with its room", room_id=doomed)
    hub.post(6, "rewritten")
    hub.into(node)
    node.call("delete_messages", message_ids=[hub.id(1)], purge=True)
    node.call("delete_messages", message_ids=[hub.id(2)])
    node.call("react_to_message", message_id=hub.id(4), emoji="👍", author="codex")
    node.call("delete_room", room_id=doomed)
    node.call("register_skill", name=skill, remove=True)
    node.call("update_room", room_id=hub.room, topic="Ours")
    hub.post(7, "purged here, edited there", revises=hub.id(1))
    hub.post(8, "retracted here, edited there", revises=hub.id(2))
    hub.post(9, "edited there", revises=hub.id(4), pinned=1)
    hub.post(10, "new", retracted_at=None)
    hub.sql("UPDATE messages SET retracted_at = ? WHERE id = ?", NOON, hub.id(3))
    hub.sql("UPDATE messages SET content = 'rewritten in place' WHERE id = ?", hub.id(6))
    hub.sql("ALTER TABLE rooms ADD status DEFAULT 'paused'")
    hub.sql("UPDATE rooms SET description = 'Theirs'")
    hub.archive(hub.room, "purged here at once\nretracted there\nkept in the archive\n")

    report = hub.into(node)

    assert added(report) == {"messages": 3, "archives": 1}
    assert oddities(report) == {"deleted_here": 1, "changed_here": 1, "changed_text": 1}
    assert texts(node, hub.room) == ["", "rewritten in place", "", "edited there", "new"]
    edited = messages(node, hub.room)[3]
    assert (edited["pinned"], edited["reactions"]) == (True, {})
    room = details(node, hub.room)
    assert (room["topic"], room["status"], room["message_count"]) == ("Ours", "paused", 5)
    assert node.refusal("read_room", room_id=doomed).status == 404
    assert node.refusal("query_skills_registry", name=skill).status == 404
    archive = node.say("read_archive", room_id=hub.room).text
    assert [text in archive for text in ("at once", "retracted there", "kept")] == [False, False, True]
    assert added(hub.into(node)) == {}
    assert details(node, hub.room) == room


def test_a_taken_name_gives_way_and_what_points_to_it_follows(node, peer, hub):
    theirs, notebook = unique(), unique("notebook")
    node.call("create_room", id=hub.room)
    peer.call("create_room", id=theirs)
    hub.add("rooms", id=theirs, related_rooms=f" {hub.room}, absent")
    hub.post(1, "Imported decision", message_type="decision")
    hub.add("notebooks", id=notebook)
    entry = {"notebook_id": notebook, "position": 1, "kind": "query_ref", "ref_id": f"{hub.room}:decision"}
    hub.add("notebook_entries", id=hub.id(30), **entry)

    for _ in range(2):
        renamed = {one["source_id"]: one["id"] for one in hub.into(node)["renamed"]}
        assert renamed == {name: f"{name}-imported" for name in (hub.room, theirs)}

    assert texts(node, hub.room) == []
    assert texts(peer, renamed[hub.room]) == ["Imported decision"]
    assert details(node, renamed[theirs])["related_rooms"] == [renamed[hub.room], "absent"]
    assert "Imported decision" in node.say("read_notebook", notebook_id=notebook).text


@pytest.mark.parametrize("shared_id", [1, "msg-1"])
def test_two_databases_may_use_the_same_id(node, tmp_path, shared_id):
    hubs = [Hub(tmp_path / name) for name in ("one", "other")]
    for hub in hubs:
        hub.post(1, f"In {hub.room}", id=shared_id)
        hub.into(node)

    assert [texts(node, hub.room) for hub in hubs] == [[f"In {hub.room}"] for hub in hubs]
    assert [added(hub.into(node)) for hub in hubs] == [{}, {}]
