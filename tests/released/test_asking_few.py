"""A node of the release lists no projects and keeps no names, so it is always told and always asked."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.released import mixed_mesh

pytestmark = pytest.mark.slow


def test_names_stay_single_and_searches_whole_beside_the_release(nodes):
    old, *new = mixed_mesh(nodes, released=["old"], current=["a", "b", "c", "d", "e"])

    with ThreadPoolExecutor(3) as pool:
        for number in range(8):
            racers = [old, new[number % 5], new[(number + 2) % 5]]
            calls = [pool.submit(it.call, "get_or_create_room", id=f"race-{number}") for it in racers]
            assert sorted(it.result()["created"] for it in calls) == [False, False, True]

    for owner in (old, new[0]):
        owner.call("create_room", id=owner.name, project="harbour")
        new[1].call("post_to_room", room_id=owner.name, author="ada", message="A lantern.")
    for asker in (old, *new):
        found = asker.call("search_messages", query="lantern", project="harbour", cluster_wide=True)
        assert (len(found["hits"]), found.get("warnings") or None) == (2, None)
