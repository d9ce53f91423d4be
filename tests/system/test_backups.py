import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from council_node.base.errors import InvalidArgument
from council_node.store.database import migrations
from council_node.store.folder import DATABASE_FILE
from tests.support.damage import overwrite_root_page
from tests.support.namespaces import Namespace
from tests.support.nodes import COUNCIL, start, unique, wait_for_mesh
from tests.support.requirements import require
from tests.support.restoring import restore
from tests.support.waiting import wait_until


def post(node, text, room="log"):
    return node.call("post_to_room", room_id=room, author="ada", message=text)


def transcript(node, room="log"):
    return node.say("read_transcript", room_id=room).text


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


@pytest.fixture(scope="module")
def backup(node, tmp_path_factory):
    """Taken amid writes."""
    file, room = tmp_path_factory.mktemp("backup") / "it's a ?#.db", unique()
    node.call("create_room", id=room)
    with ThreadPoolExecutor(4) as pool:
        posts = [pool.submit(post, node, f"post {number}", room) for number in range(40)]
        posts[10].result()
        node.with_key(node.operator_key).call("back_up_node", path=str(file))
        assert all(it.result() for it in posts)
    return file


def test_a_backup_is_one_private_consistent_file(backup):
    assert list(backup.parent.iterdir()) == [backup]
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    [(counted,)] = query(backup, "SELECT total(message_count) FROM rooms")
    assert query(backup, "SELECT count(*) FROM messages WHERE NOT revised") == [(counted,)] != [(0,)]


def test_a_backup_replaces_nothing_unasked_and_never_the_nodes_files(node, tmp_path):
    operator, file = node.with_key(node.operator_key), tmp_path / "taken"
    file.write_text("mine")
    assert "exists" in str(operator.refusal("back_up_node", path=str(file)))
    assert file.read_text() == "mine"
    for path in (node.data_dir / DATABASE_FILE, tmp_path, tmp_path / "no" / "folder", "relative"):
        assert operator.refusal("back_up_node", path=str(path), overwrite=True).status == 400
    assert operator.call("back_up_node", path=str(file), overwrite=True)["size_bytes"] == file.stat().st_size


def test_a_purge_names_the_backups(node, tmp_path):
    operator, room = node.with_key(node.operator_key), unique()
    node.call("create_room", id=room)
    message = post(node, "a secret", room)["message_id"]
    operator.call("back_up_node")
    for name in ("kept.db", "removed.db"):
        operator.call("back_up_node", path=str(tmp_path / name))
    (tmp_path / "removed.db").unlink()
    reply = operator.say("delete_messages", message_ids=[message], purge=True).text
    assert [it in reply for it in ("copies/backup-", "kept.db", "removed.db")] == [True, True, False]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_text("words" * 500), "no database"),
        (lambda file: file.write_bytes(b""), "not a backup"),
        (lambda file: file.write_bytes(file.read_bytes()[:-8192]), "damaged"),
        (lambda file: overwrite_root_page(file, "messages"), "damaged"),
        (lambda file: query(file, "PRAGMA user_version = 9999"), "format 9999"),
    ],
)
def test_a_bad_file_replaces_nothing(backup, tmp_path, spoil, cause):
    file, folder = tmp_path / "bad.db", tmp_path / "data"
    shutil.copy(backup, file)
    spoil(file)
    folder.mkdir()
    (folder / DATABASE_FILE).write_text("present")
    with pytest.raises(InvalidArgument, match=cause):
        restore(file, folder)
    assert {it.name for it in folder.iterdir()} == {DATABASE_FILE, "node.lock"}
    assert (folder / DATABASE_FILE).read_text() == "present"


def test_a_backup_that_lacks_its_last_bytes_is_refused(backup, tmp_path):
    cut = tmp_path / "cut.db"
    cut.write_bytes(backup.read_bytes()[:-100])
    with pytest.raises(InvalidArgument, match="cut short"):
        restore(cut, tmp_path / "data")
    assert not (tmp_path / "data" / DATABASE_FILE).exists()


def test_a_backup_of_an_earlier_format_is_upgraded(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as db:
        db.executescript(f"{''.join(migrations()[:5])} PRAGMA user_version = 5")
    restore(tmp_path / "old.db", tmp_path / "data")
    assert query(tmp_path / "data" / DATABASE_FILE, "PRAGMA user_version") == [(len(migrations()),)]


def test_each_restore_starts_a_new_epoch(backup, tmp_path):
    for epoch in (2, 3):
        restore(backup, tmp_path)
        assert query(tmp_path / DATABASE_FILE, "SELECT DISTINCT epoch FROM rooms") == [(epoch,)]


@pytest.mark.slow
def test_from_backup_through_damage_to_restore(nodes):
    node = nodes.start()
    database = node.data_dir / DATABASE_FILE
    node.call("create_room", id="log")
    post(node, "earlier")
    assert "operator.key" in node.cli("backup", "live.db").stdout
    assert "in use" in node.cli("restore", "live.db").stderr
    post(node, "afterwards")
    node.kill()
    assert node.cli("backup", "stopped.db").returncode == 0
    assert query(node.home / "stopped.db", "SELECT count(*) FROM messages") == [(2,)]

    overwrite_root_page(database, "message_words_data")
    node.start()
    wait_until(lambda: node.http.get("/health").json()["heal_count_since_boot"] == 1, "the heal")
    assert "afterwards" in node.say("search_messages", query="afterwards", room_id="log").text
    node.stop()

    overwrite_root_page(database, "rooms")
    assert "Start again" in node.cli("serve").stderr
    assert "beyond its indexes" in node.cli("serve").stderr
    damaged = database.read_bytes()
    assert node.cli("restore", "live.db").returncode == 0
    assert [it.read_bytes() for it in node.data_dir.glob("copies/before-restore-*.db")] == [damaged]
    node.start()
    assert "earlier" in transcript(node)
    assert "afterwards" not in transcript(node)


@pytest.mark.slow
def test_a_full_disk_refuses_writes_keeps_reads_and_recovers(nodes):
    peer = nodes.new("peer", cookie=nodes.cookie)
    node = nodes.new(cookie=nodes.cookie, seeds=peer.mesh_port.address)
    node.data_dir.mkdir()
    space = Namespace([require("unshare"), "--map-root-user", "--mount"], nodes.process_group)
    space.enter.remove("--net")
    filler = f"{node.data_dir}/filler"

    def fill():
        space.run("sh", "-c", 'cat /dev/zero >> "$0" || true', filler)

    try:
        space.run("mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", str(node.data_dir))
        node.command = [*space.enter, *COUNCIL]
        start(peer, node)
        wait_for_mesh(peer, node)
        node.call("create_room", id="log")
        post(node, "earlier")
        for end in (node.stop, node.kill):
            fill()
            refused = node.refusal("post_to_room", room_id="log", author="ada", message="lost " * 19_000)
            assert (refused.status, "Free space" in str(refused)) == (507, True)
            peer.call("create_room", id=unique())
            assert "earlier" in transcript(node)
            end()
            fill()
            node.start()
            wait_for_mesh(peer, node)
            assert "earlier" in transcript(peer)
        fill()
        space.run("rm", filler)
        post(node, "afterwards")
        assert "afterwards" in transcript(node)
        assert "lost" not in transcript(node)
    finally:
        space.close()
