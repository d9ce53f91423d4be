"""The task board, in one process and on a real database."""

import asyncio
from contextlib import closing
from random import Random
from unittest.mock import patch

import pytest

from council_node.base.errors import Conflict, Forbidden, HubError, NotFound, RequestIdReused, TooLarge
from council_node.base.stopping import Signal
from council_node.core.caller import OPERATOR, SYSTEM, Caller, Grants
from council_node.features.sessions.members import release_departed
from council_node.features.tasks import table
from tests.support.in_process import Hub
from tests.support.nodes import unique

AGENT = Caller(role="agent")


class Board:
    """A room's board. Callers are named `agent` or `agent/session`, and have an agent's rights."""

    def __init__(self, hub, **details):
        self.hub, self.id, self._stem = hub, unique(), unique("")
        hub.call("create_room", id=self.id, **details)

    def name(self, who):
        agent, slash, session = who.partition("/")
        return agent + self._stem + slash + session

    def calling(self, tool, who, caller=AGENT, **arguments):
        agent, _, session = self.name(who).partition("/")
        if caller.role == "agent":
            caller = caller.model_copy(update={"name": agent})
        return self.hub.calling(tool, session or None, caller, author=agent, **arguments)

    def call(self, tool, who, **arguments):
        return self.hub.run(self.calling(tool, who, **arguments))

    def add(self, title="A task", who="lead", **more):
        return self.call("add_task", who, room_id=self.id, title=title, **more).task_id

    def take(self, who, **more):
        return self.call("take_task", who, room_id=self.id, **more)

    def update(self, task_id, who="lead", **more):
        return self.call("update_task", who, task_id=task_id, **more)

    def claim(self, who, task, **more):
        return self.call("claim", who, room_id=self.id, task=task, **more)

    def listed(self, **more):
        return self.hub.call("list_tasks", room_id=self.id, **more)

    def task(self, task_id):
        return self.hub.call("list_tasks", task_id=task_id).tasks[0]

    def titles(self):
        return [task.title for task in self.listed().tasks]

    def mail(self, who):
        inbox = self.call("check_inbox", who)
        self.call("check_inbox", who, ack=inbox.cursor)
        return [item.text for item in inbox.items]

    def expire(self, claim_id):
        expiry = "UPDATE claims SET expires_at = ? WHERE id = ?"
        self.hub.run(self.hub.node.write(SYSTEM, lambda tx: tx.execute(expiry, (tx.now, claim_id))))

    def end(self, who):
        self.call("end_session", who)
        self.hub.run(self.hub.node.write(SYSTEM, release_departed))


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with closing(Hub(tmp_path_factory.mktemp("tasks"))) as made:
        yield made


@pytest.fixture
def board(hub):
    return Board(hub)


def test_the_highest_priority_goes_first_and_then_the_oldest(board):
    for title, priority in ("old", 0), ("low", -1), ("urgent", 5), ("new", 0):
        board.add(title, priority=priority)

    assert [board.take("ada").task.title for _ in range(4)] == ["urgent", "old", "new", "low"]


def test_a_task_can_be_moved_beside_another(board):
    a, b, c, d = (board.add(title, priority=int(title == "d")) for title in "abcd")
    for task, place, order in [
        (c, {"ahead_of": b}, "dacb"),
        (d, {"ahead_of": b}, "acdb"),
        (a, {"behind": c}, "cadb"),
        (c, {"behind": b}, "adbc"),
    ]:
        board.update(task, **place)
        assert "".join(board.titles()) == order


def test_pages_give_every_task_once(board):
    ids = [board.add(priority=number % 3) for number in range(7)]
    board.update(ids[0], state="done")
    board.update(ids[1], state="dropped")
    board.take("ada")
    found, page = [], None
    while not found or page:
        listed = board.listed(limit=2, page=page)
        found, page = found + listed.tasks, listed.next_page

    assert found == board.listed().tasks
    assert [it.state for it in found] == ["taken", *["ready"] * 4, "done", "dropped"]


def test_a_cycle_is_refused_and_shown(board):
    a = board.add("Schema")
    b = board.add("Endpoint", after=[a[:8]])
    c = board.add("Client", after=[f"#{b.upper()}"])

    with pytest.raises(
        Conflict, match=r"'Schema' -> \w+ 'Client' -> \w+ 'Endpoint' -> \w+ 'Schema'"
    ) as cycle:
        board.update(a, after=[c], title="Changed")

    assert cycle.value.fields["cycle"] == [a, c, b, a]
    assert (board.task(a).title, board.task(a).state) == ("Schema", "ready")
    with pytest.raises(NotFound, match="in room"):
        Board(board.hub).add(after=[a])


@pytest.mark.parametrize("way_on", ["edit", "reopen"])
def test_a_dropped_task_leaves_those_behind_it_blocked_and_tells_their_authors(board, way_on):
    first = board.add()
    second = board.add("Client", "ada/plan", after=[first], assignee=board.name("bo"))

    assert board.update(first, state="dropped").left_blocked == 1
    assert "stay blocked" in "".join(board.mail("ada/plan"))
    assert (board.take("bo").reason, board.task(second).waiting_for_dropped) == ("stuck", [first])
    board.mail("bo")
    if way_on == "edit":
        board.update(second, "ada", clear=["after"])
    else:
        board.update(first, state="ready")
        board.update(first, "cy", state="done")
    assert "ready" in "".join(board.mail("bo"))
    assert board.take("bo").task_id == second


def test_a_worker_is_told_why_it_gets_nothing(board):
    reasons = [board.take("bo").reason]
    first = board.add(paths=["src/a.py"], assignee=board.name("ada"))
    reasons.append(board.take("bo").reason)
    board.take("ada")
    reasons.append(board.take("bo").reason)
    last = board.add(after=[first])
    reasons.append(board.take("bo").reason)
    board.update(last, paths=["src/"], clear=["after"])
    reasons.append(board.take("bo").reason)
    board.update(first, "ada", state="done")
    board.hub.call("signal_status", room_id=board.id, status="paused")
    reasons.append(board.take("bo").reason)
    board.update(last, state="dropped")

    assert reasons == ["empty", "assigned", "taken", "blocked", "paths_held", "paused"]
    assert board.take("bo").reason == "done"


def test_many_tasks_whose_paths_are_held_are_passed_over(board):
    board.claim("ada", "refactor", paths=["src/"])
    for number in range(60):
        board.add(paths=[f"src/{number}.py"])

    assert board.add(paths=["docs/"]) == board.take("bo").task_id


def test_an_assigned_task_goes_only_to_its_session_whose_end_is_reported(board):
    board.take("codex/one"), board.take("codex/two")
    task, other = (board.add(title, "lead/main", assignee=board.name("codex/one")) for title in "ab")

    assert [len(board.mail(it)) for it in ("codex/one", "codex/two")] == [2, 0]
    assert [board.take(it).task_id for it in ("codex/two", "codex", "codex/one")] == [None, None, task]
    board.end("codex/one")
    [told] = board.mail("lead/main")
    assert task[:8] in told
    assert other[:8] in told
    assert board.update(task, assignee="cdoex").assignee_unknown
    board.update(task, clear=["assignee"])
    assert board.take("codex/two").task_id == task


def test_a_claim_of_a_tasks_id_takes_it(board):
    first = board.add(paths=["src/"])
    second = board.add(after=[first])
    claim = board.claim("ada", first[:8], paths=["docs/"], note="Started")

    assert (claim.task, claim.paths) == (first, ["src", "docs"])
    assert (board.task(first).claim_id, board.task(first).note) == (claim.claim_id, "Started")
    for task, why in (first, "holds"), (second, f"waits for {first[:8]}"):
        with pytest.raises(Conflict, match=why):
            board.claim("bo", task)
    board.update(first, "ada", note="Half way")
    assert board.claim("ada", first).claim_id == board.take("ada", task_id=first).claim_id == claim.claim_id
    assert board.task(first).note == "Half way"


def test_releasing_the_claim_gives_the_task_back_and_says_so(board):
    task = board.add()
    released = board.call("release_claim", "ada", claim_id=board.take("ada").claim_id, outcome="Too hard.")

    assert "not done" in released.remark
    again = board.take("bo").task
    assert (again.id, again.previous_end, again.outcome) == (task, "released", "Too hard.")
    with pytest.raises(Conflict, match="Your outcome is posted"):
        board.update(task, "ada", state="done", outcome="Solved after all.")
    assert board.update(task, "bo", state="done").open_tasks == 0


@pytest.mark.parametrize("ending", ["expired", "session_ended"])
@pytest.mark.parametrize("finished", [False, True])
def test_a_late_holder_overwrites_nothing_and_its_outcome_is_kept(board, ending, finished):
    task = board.add(who="lead/main")
    claim_id = board.take("codex/slow").claim_id
    board.update(task, "codex/slow", note="The parser is done.")
    if ending == "session_ended":
        board.end("codex/slow")
    else:
        board.expire(claim_id)
    board.claim("codex/fast", task)
    taken = board.take("codex/fast", task_id=task).task
    assert (taken.previous_holder, taken.previous_end) == (board.name("codex/slow"), ending)
    assert taken.note == "The parser is done."
    if finished:
        board.update(task, "codex/fast", state="done", outcome="Mine.")
    before = board.task(task)

    for late in {"state": "done", "outcome": "Late."}, {"state": "ready"}, {"note": "Still here."}:
        with pytest.raises(Conflict, match=r"codex.*/fast"):
            board.update(task, "codex/slow", caller=OPERATOR, **late)

    assert board.task(task) == before
    assert [board.mail(it)[-1][-5:] for it in ("lead/main", "codex/fast")] == ["Late.", "Late."]


def test_a_late_holder_finishes_a_task_that_nobody_took_over(board):
    task = board.add()
    board.expire(board.take("ada").claim_id)

    assert board.update(task, "ada", state="done").was == "ready"


def test_the_author_hears_of_every_task_past_the_loop_guard(board):
    board.hub.call("update_room", room_id=board.id, wake_limit=2)
    board.take("codex/other")
    for number in range(5):
        board.add(f"Ask @all {number}", "codex/lead")
        board.update(board.take("codex/w").task_id, "codex/w", state="done", outcome=f"Result {number}")
    board.call("post_to_room", "ada", room_id=board.id, message=f"@{board.name('codex/lead')} Thanks")

    assert [text.split("\n")[-1][-6:] for text in board.mail("codex/lead")] == [
        *(f"sult {number}" for number in range(5)),
        "Thanks",
    ]
    assert board.mail("codex/other") == []


def test_who_may_change_a_task(board):
    task, first = board.add(), board.add(priority=-1)
    for change in {"title": "Mine"}, {"state": "dropped"}, {"note": "Hello"}:
        with pytest.raises(Forbidden):
            board.update(task, "bo", **change)
    board.take("ada")
    with pytest.raises(Conflict, match="is held by"):
        board.update(task, "dana", caller=OPERATOR, state="done")

    board.update(task, "dana", caller=OPERATOR, assignee=board.name("bo"))
    assert "took back" in "".join(board.mail("ada"))
    assert board.take("bo").task_id == task
    assert board.update(task, "bo", after=[first]).state == "blocked"
    assert board.hub.call("who_is_here", room_id=board.id).model_dump_json().count("claim_id") == 0


def test_a_repeated_request_takes_one_task_in_a_project(hub):
    project = unique("project")
    one, other = Board(hub, project=project), Board(hub, project=project)
    first = one.add()
    wanted = {"project": project, "request_id": "1"}
    taken = one.call("take_task", "ada", **wanted)
    second = other.add(priority=9)

    assert one.call("take_task", "ada", wait_seconds=1, **wanted).claim_id == taken.claim_id
    with pytest.raises(RequestIdReused):
        one.call("take_task", "ada", request_id="1")
    again = one.call("take_task", "ada", project=project)
    assert (again.task_id, [it.id for it in again.also_held]) == (second, [first])
    one.update(first, "ada", state="done")
    assert one.call("take_task", "ada", **wanted).task.state == "done"


def test_a_task_is_given_back_if_its_caller_has_gone(board):
    task, gone = board.add(), Signal()
    gone.set()
    board.take("ada", caller=AGENT.model_copy(update={"hangup": gone}), request_id="1")

    assert (board.task(task).state, board.task(task).previous_holder) == ("ready", None)
    assert board.take("ada", request_id="1").task.state == "taken"


def test_waiters_are_woken_by_a_task_and_by_the_end_of_the_job(board):
    first = board.add()
    last = board.add(after=[first])
    board.take("ada")

    async def story():
        waiting = [
            asyncio.create_task(board.calling("take_task", it, room_id=board.id, wait_seconds=50))
            for it in "bc"
        ]
        # One that first looked at a finished board would wait for new work.
        async with asyncio.timeout(30):
            while len(board.hub.node.stopping._scopes) < len(waiting):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        await board.calling("update_task", "ada", task_id=first, state="done")
        [winner], [loser] = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        await board.calling("update_task", "bc"[waiting.index(winner)], task_id=last, state="done")
        return winner.result().task_id, (await asyncio.wait_for(loser, 20)).reason

    assert board.hub.run(story()) == (last, "done")


def test_a_limited_key_sees_only_its_rooms_boards(hub):
    project = unique("project")
    seen, hidden, private = (
        Board(hub, project=project, visibility=it) for it in ("public", "public", "private")
    )
    secrets, own = [it.add(priority=9, caller=OPERATOR) for it in (hidden, private)], seen.add()
    key = Caller(role="agent", grants=Grants(rooms=[seen.id]))

    listed = hub.call("list_tasks", None, key, project=project)
    assert ([it.id for it in listed.tasks], listed.counts.ready) == ([own], 1)
    assert seen.call("take_task", "ada", caller=key, project=project).task_id == own
    for task in secrets:
        with pytest.raises(NotFound):
            seen.update(task, caller=key, state="done")
        assert seen.claim("ada", task[:8], caller=key).task == task[:8]


def test_purging_an_outcome_leaves_no_copy(board):
    task, secret = board.add(), unique("secret")
    board.take("ada", request_id="1")
    posted = board.update(task, "ada", state="done", outcome=f"{secret}\n\nMore", request_id="2").message_id
    assert board.task(task).outcome == f"{secret}\n\nMore"

    board.hub.call("delete_messages", message_ids=[posted], purge=True)

    assert (board.task(task).state, board.task(task).outcome) == ("done", "")
    assert not any(secret.encode() in it.read_bytes() for it in board.hub.folder.glob("*.db*"))


def test_an_archive_keeps_the_open_tasks_and_the_outcomes(board):
    board.update(board.add("Schema"), state="done", outcome="Merged.")
    board.add("Client", details="Use the v2 API.")
    board.hub.call("archive_room", room_id=board.id, delete=True)

    text = "\n".join(it.content for it in board.hub.call("read_archive", room_id=board.id).messages)
    assert all(word in text for word in ("Schema", "Merged.", "Client", "Use the v2 API."))


def test_a_full_board_takes_no_more_until_a_task_is_closed(board):
    with patch.object(table, "MOST_OPEN", 1):
        first = board.add()
        with pytest.raises(TooLarge):
            board.add()
        board.update(first, state="done")
        board.add()
        with pytest.raises(TooLarge):
            board.update(first, state="ready")


@pytest.mark.parametrize("seed", range(3))
def test_a_board_stays_consistent_whatever_is_asked_of_it(board, seed):
    rng, ids, workers = Random(seed), [board.add()], ["ada", "codex/one", "codex/two"]

    def some():
        return rng.sample(ids, min(len(ids), rng.randrange(3)))

    def act(who):
        task, by = rng.choice(ids), rng.choice([who, "lead"])
        match rng.choice(["add", "take", "take", "claim", "state", "state", "after", "assign", "end"]):
            case "add":
                ids.append(board.add(after=some(), paths=rng.sample("xyz", 1), priority=rng.randrange(3)))
            case "take":
                board.take(who)
            case "claim":
                board.claim(who, task)
            case "state":
                board.update(task, by, state=rng.choice(["done", "done", "ready", "dropped"]))
            case "after":
                board.update(task, by, after=some(), clear=["after"])
            case "assign":
                board.update(task, assignee=rng.choice([board.name(who), None]), clear=["assignee"])
            case "end":
                board.end("codex/one")

    was, refused = {}, 0
    for _ in range(100):
        try:
            act(rng.choice(workers))
        except HubError as error:
            refused += 1
            assert error.status < 500  # noqa: PT017
        listed = board.listed()
        states = {it.id: it.state for it in listed.tasks}
        taken = [it for it in listed.tasks if it.state == "taken"]
        present = board.hub.call("who_is_here", room_id=board.id).agents
        assert {it.claim_id for it in taken} == {it.claim_id for agent in present for it in agent.claims}
        assert len({path for it in taken for path in it.paths}) == len(
            {(it.session or it.holder, path) for it in taken for path in it.paths}
        )
        for state, number in listed.counts:
            assert number == list(states.values()).count(state)
        for task in listed.tasks:
            waiting = any(states[it] != "done" for it in task.after)
            if task.state in ("ready", "blocked"):
                assert waiting == (task.state == "blocked")
            elif task.state != "dropped" and was.get(task.id) in ("ready", "blocked"):
                assert not waiting
            if task.state == "taken" and task.assignee:
                assert task.assignee in (task.holder, task.session)
        was = states
    assert 0 < refused < 60
