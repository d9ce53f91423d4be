"""The board's state machine, with no database."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, product
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_node.base.errors import TooLarge
from council_node.features.tasks.model import CLOSED, STATES
from council_node.features.tasks.rules import (
    STEPS,
    TRANSITIONS,
    Move,
    Standing,
    Wanted,
    after_move,
    find_cycle,
    move_to,
    refusal,
)

STANDINGS = [Standing(*flags) for flags in product([False, True], repeat=len(Standing._fields))]
ALLOWED = [
    (state, wanted, caller)
    for state, wanted, caller in product(STATES, get_args(Wanted), STANDINGS)
    if not refusal(state, wanted, caller)
]
NAMES = st.sampled_from("abcdefg")


@given(st.lists(st.tuples(st.sampled_from(get_args(Move)), st.booleans()), max_size=30))
def test_a_task_starts_only_when_ready_and_ends_once_until_it_is_reopened(moves):
    state, waiting, endings = "ready", False, 0
    for move, now_waiting in moves:
        if move not in TRANSITIONS[state]:
            continue
        if move in ("settle", "release", "reopen"):
            waiting = now_waiting
        before, state = state, after_move(state, move, waiting=waiting)
        endings = 0 if move == "reopen" else endings + (move in ("finish", "drop"))
        assert endings == (state in CLOSED)
        if state in ("ready", "blocked"):
            assert waiting == (state == "blocked")
        elif state != before != "taken" and state != "dropped":
            assert not waiting


def test_whatever_is_allowed_reaches_the_state_that_was_wanted():
    assert all(after_move(state, move_to(state, it), waiting=False) == it for state, it, _ in ALLOWED)


def test_only_its_holder_finishes_a_taken_task():
    finishers = [caller for state, wanted, caller in ALLOWED if (state, wanted) == ("taken", "done")]
    assert {it.holds for it in finishers} == {True}


def test_whoever_lost_a_task_undoes_nothing_of_its_next_holder():
    open_to_them = {state for state, _, caller in ALLOWED if caller.lost and not caller.holds}
    assert open_to_them == {"ready", "blocked", "dropped"}


def test_a_stranger_can_only_finish_a_task_that_it_could_take():
    changes = {
        (state, wanted, caller.may_take)
        for state, wanted, caller in ALLOWED
        if not caller.may_edit and move_to(state, wanted) != "settle"
    }
    assert changes == {("ready", "done", True)}


@given(st.lists(st.tuples(NAMES, st.sets(NAMES, max_size=3)), max_size=20))
def test_a_wait_is_refused_exactly_when_it_closes_a_cycle(edits):
    graph = {}
    for task, after in edits:
        wanted = graph | {task: after}
        cycle = find_cycle(task, after, lambda it: [other for other in graph if it in graph[other]])
        try:
            TopologicalSorter(wanted).prepare()
        except CycleError:
            assert cycle[0] == cycle[-1] == task
            assert all(second in wanted[first] for first, second in pairwise(cycle))
        else:
            assert cycle is None
            graph[task] = after


def test_the_search_for_a_cycle_is_bounded():
    with pytest.raises(TooLarge):
        find_cycle(0, {-1}, lambda it: range(it + 1, it + STEPS // 10))
