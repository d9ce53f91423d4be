"""A room that is adopted from a copy in an earlier data format, and its former owner's return."""

import asyncio

import pytest

from council_cluster.mesh.mesh import Mesh
from council_node.core.caller import SYSTEM
from council_node.replication.rows import additions
from council_node.store.folder import DATABASE_FILE
from council_node.store.formats import FIRST_FORMAT
from tests.cluster.stories import ROOM, Story, simulated
from tests.cluster.whole_nodes import Cluster
from tests.support.disks import owned_in, select


@pytest.fixture
def story(tmp_path, monkeypatch):
    """While `peers_are_older`, the room's first owner takes its peers to be of the first release."""
    made, format_of = Story(Cluster(tmp_path, 3, seed=0)), Mesh.format_of
    made.peers_are_older = False

    def as_it_seems(mesh, node_id):
        is_fooled = made.peers_are_older and made.old.up and mesh is made.old.router.mesh
        return FIRST_FORMAT if is_fooled else format_of(mesh, node_id)

    monkeypatch.setattr(Mesh, "format_of", as_it_seems)
    return made


@pytest.fixture
def nothing_droppable(monkeypatch):
    """Sessions then stand for users' data."""
    find = additions._additions
    monkeypatch.setattr(additions, "_additions", lambda declared, *formats: find((), *formats))


async def post_in_session(story, text):
    def mark(tx):
        [(uid,)] = tx.rows("UPDATE messages SET session = ?1 WHERE content = ?1 RETURNING room_uid", (text,))
        tx.execute(
            """INSERT INTO room_sessions (room_uid, session_id, agent, name, node, since, joined)
               VALUES (?1, ?2, 'ada', ?2, ?3, ?4, 1)""",
            (uid, text, tx.node.id, tx.now),
        )
        tx.emit("room.updated", uid)

    await story.post(story.old, text)
    await story.old.router.node.write(SYSTEM, mark)


def sessions(host):
    """Of the messages, and of the room."""
    queries = (
        "SELECT session FROM messages WHERE author = 'ada' ORDER BY seq",
        "SELECT name FROM room_sessions",
    )
    return [[name for (name,) in select(host.folder / DATABASE_FILE, query)] for query in queries]


async def adopt_partial_copy(story):
    story.peers_are_older = True
    await asyncio.sleep(10)
    await post_in_session(story, "early")
    await asyncio.sleep(2)
    story.sever()
    await story.until_missed(story.old)
    await post_in_session(story, "late")
    plan = await story.other.call("adopt_node", node=story.old.name, dry_run=True)
    assert plan.rooms[0].missing
    heir = await story.adopt()
    assert sessions(heir) == [[None], []]
    return heir


def until_given_up(story):
    return story.cluster.until(lambda: [it.name for it in owned_in(story.old.folder)], 30)


@pytest.mark.parametrize("upgraded", [False, True])
@simulated
async def test_bookkeeping_is_handed_back_only_where_it_can_be(story, upgraded, caplog):
    heir = await adopt_partial_copy(story)
    story.peers_are_older = not upgraded
    await story.heal()
    await until_given_up(story)

    assert story.texts(heir) == ["early", "late"]
    assert sessions(heir) == ([["early", "late"]] * 2 if upgraded else [[None, None], []])
    lost = [it for it in caplog.messages if "has lost its" in it]
    assert ["messages' sessions" in it for it in lost] == ([] if upgraded else [True])


@pytest.mark.usefixtures("nothing_droppable")
@simulated
async def test_users_data_waits_at_the_former_owner_for_the_upgrade(story):
    heir = await adopt_partial_copy(story)
    await story.heal()
    await asyncio.sleep(10)
    await story.post(story.old, "meanwhile")

    assert story.texts(heir) == ["early", "late", "meanwhile"]
    assert sessions(story.old) == [["early", "late"]] * 2
    [warning] = story.old.router.status().warnings
    assert "cannot store the room's messages.session, room_sessions. Upgrade it" in warning

    story.peers_are_older = False
    await until_given_up(story)
    await story.settle()
    assert sessions(heir) == [["early", "late", None], ["early", "late"]]
    assert story.old.router.status().warnings == []


@pytest.mark.slow
@pytest.mark.usefixtures("nothing_droppable")
@simulated
async def test_a_room_that_waits_does_not_stay_public_after_it_went_private(story):
    heir = await adopt_partial_copy(story)
    await story.heal()
    await asyncio.sleep(10)
    await heir.call("update_room", room_id=ROOM, visibility="private")

    await story.cluster.until(lambda: {*story.visibility(story.old)} - {"private"}, 30)
    assert sessions(story.old) == [["early", "late"]] * 2
    assert story.old.router.status().warnings == []
