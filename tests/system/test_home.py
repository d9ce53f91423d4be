"""A laptop with a home node, on real processes."""

import pytest

from tests.support.mirrors import holds_text
from tests.support.nodes import start, wait_for_mesh
from tests.support.released import mixed_mesh, upgrade
from tests.support.rooms import Room
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

REPO = "example.org/shop"


def test_agents_on_the_server_work_on_while_the_laptop_is_frozen(nodes):
    server, laptop = nodes.new("server"), nodes.new("laptop")
    start(server, laptop)
    earlier = Room(laptop)
    token = server.cli("invite", "--home").stdout.strip()
    assert "council drain --home" in laptop.cli("join", token).stderr
    laptop.restart()
    wait_for_mesh(server, laptop)
    assert "live on server" in laptop.cli("status").stdout
    assert laptop.cli("drain", "--home").returncode == 0
    room = Room(laptop, project="shop")
    assert [it.details()["node"] for it in (earlier, room)] == ["server", "server"]
    assert room.id in laptop.cli("rooms").stdout
    assert laptop.call("list_rooms", cluster_wide=False)["rooms"] == []
    here = {"room_id": room.id}
    for title in ("api", "docs"):
        laptop.call("add_task", **here, author="lead", title=title, paths=[f"{title}/"])
    laptop.call("claim", **here, author="lead", task="plan", paths=["plan.md"], repo=REPO)

    with laptop.frozen():
        server.wait_to_see(laptop, state="dead")
        for speaker, hearer in (("ada", "bo"), ("bo", "ada")):
            posted = server.call("post_to_room", **here, author=speaker, message=f"Your turn, @{hearer}")
            assert not posted["queued"]
            assert server.call("check_inbox", author=hearer)["count"] == 1
        claim = {**here, "paths": ["README.md"], "repo": REPO}
        assert server.call("claim", **claim, author="ada", task="readme")["warnings"] == []
        assert server.refusal("claim", **claim, author="bo", task="intro").status == 409
        taken = {
            it: server.call("take_task", **here, author=it, repo=REPO)["task_id"] for it in ("ada", "bo")
        }
        for agent, task_id in taken.items():
            server.call(
                "update_task", task_id=task_id, author=agent, state="done", outcome=f"Finishedby{agent}"
            )

    wait_for_mesh(server, laptop)
    assert len(laptop.call("search_messages", query="Finishedbybo")["hits"]) == 1
    for task_id in taken.values():
        assert laptop.call("list_tasks", task_id=task_id)["tasks"][0]["state"] == "done"
    wait_until(lambda: holds_text(laptop.data_dir, "Finishedbybo"), "the laptop's mirror")


def test_rooms_stay_until_a_released_home_is_upgraded(nodes):
    server, laptop = mixed_mesh(nodes, released=["server"], current=["laptop"], home_node="server")
    room = Room(laptop)
    assert room.details()["node"] == "laptop"
    assert "server runs an earlier release" in laptop.cli("doctor", "--json").stdout

    upgrade(server)

    wait_until(lambda: room.details()["node"] == "server", "the room to move home")
