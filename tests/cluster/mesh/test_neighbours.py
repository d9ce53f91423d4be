from collections import Counter
from dataclasses import replace

import pytest

from council_cluster.mesh.membership.model import Member
from council_cluster.mesh.membership.neighbours import neighbours


def members_of(size):
    return {f"n{it:03}": Member(f"n{it:03}", "name", "1.0") for it in range(size)}


def seen_from(node_id, members):
    return neighbours(node_id, {key: it for key, it in members.items() if key != node_id})


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 6, 24, 200])
def test_each_member_has_three_neighbours_and_is_the_neighbour_of_three(size):
    members = members_of(size)
    chosen = [seen_from(node_id, members) for node_id in members]
    probers = Counter(node_id for it in chosen for node_id in it)
    assert {len(it) for it in chosen} == {probers[it] for it in members} == {min(3, size - 1)}


def test_a_suspect_stays_a_neighbour_and_the_next_member_joins_it():
    members = members_of(24)
    assert seen_from("n000", members) == ["n001", "n003", "n008"]
    members["n008"] = replace(members["n008"], state="suspect")
    assert seen_from("n000", members) == ["n001", "n003", "n008", "n009"]
