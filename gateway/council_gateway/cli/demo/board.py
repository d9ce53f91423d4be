"""A scripted job on the task board: a lead plans it, and workers on two other nodes divide it."""

from concurrent.futures import ThreadPoolExecutor

from council_gateway.cli.demo.nodes import DemoNode
from council_gateway.cli.terminal import Failed, Styled, say
from council_gateway.client.models import Task

ROOM = "token-rollout"
LEAD = "scripted-lead"
WAIT_SECONDS = 30
# Each task's title, path, the numbers of those that it waits for, and its outcome.
PLAN = (
    ("Issue tokens", "api/tokens/", (), "POST /tokens gives both kinds."),
    ("Rotate refresh tokens", "api/refresh/", (0,), "A reused token ends its family."),
    ("Sign in with tokens", "web/auth/", (0,), "The web app keeps no session."),
    ("Remove sessions", "api/sessions/", (1, 2), "The session store is gone."),
)
_OUTCOMES = {title: outcome for title, _, _, outcome in PLAN}


def plan_job(node: DemoNode) -> None:
    node.client.create_room(ROOM, topic="Move to tokens (scripted example)", tags=["scripted"])
    ids: list[str] = []
    for title, path, after, _ in PLAN:
        added = node.client.add_task(ROOM, title, author=LEAD, paths=[path], after=[ids[it] for it in after])
        ids.append(added.task_id)


def do_job(one: DemoNode, other: DemoNode) -> None:
    first = _take(one)
    second = _wait_while_finishing(other, one, first)
    third = _take(one)
    _finish(other, second)
    _finish(other, _wait_while_finishing(other, one, third))


def _wait_while_finishing(waiter: DemoNode, holder: DemoNode, task: Task) -> Task:
    _tell(waiter, "waits, since nothing is ready")
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(_next_task, waiter)
        _finish(holder, task)
        freed = waiting.result()
    _tell(waiter, f"is woken, and takes {freed.title!r}")
    return freed


def _take(node: DemoNode) -> Task:
    task = _next_task(node)
    _tell(node, f"takes {task.title!r}")
    return task


def _next_task(node: DemoNode) -> Task:
    taken = node.client.take_task(author=_worker(node), room_id=ROOM, wait_seconds=WAIT_SECONDS)
    if not taken.task:
        raise Failed(f"No task came free for {_worker(node)}.")
    return taken.task


def _finish(node: DemoNode, task: Task) -> None:
    node.client.update_task(task.id, author=_worker(node), state="done", outcome=_OUTCOMES[task.title])
    _tell(node, f"finishes {task.title!r}")


def _worker(node: DemoNode) -> str:
    return f"scripted-{node.name}"


def _tell(node: DemoNode, what: str) -> None:
    say(Styled(f"{_worker(node):<18}", "cyan"), what)
