"""How soon a question on one real node reaches a webhook of another, and its answer the agent."""

import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.report import Report, arguments, repeat
from tests.support.nodes import Node, Nodes, start, unique, wait_for_mesh
from tests.support.webhook import Webhook

TARGET_MS = 2000
IDLE_SECONDS = 0.5  # Between questions, so that each finds the notifier at rest.


def round_trip(laptop: Node, server: Node, webhook: Webhook) -> Iterator[tuple[str, float]]:
    question = unique("Ship")
    time.sleep(IDLE_SECONDS)

    def ask() -> float:
        asked = laptop.call("ask_person", room_id="work", author="codex", question=question, wait_seconds=50)
        assert asked["answer"] == "Yes", asked
        return time.perf_counter()

    with ThreadPoolExecutor(1) as aside:
        asked_at = time.perf_counter()
        waiting = aside.submit(ask)
        yield "notified", 1000 * (webhook.wait_for(question)["arrived"] - asked_at)
        [open_one] = server.call("list_questions", room_id="work", state="open")["questions"]
        answered_at = time.perf_counter()
        server.with_key(server.operator_key).call("answer_question", question_id=open_one["id"], answer="Yes")
        yield "woken", 1000 * (waiting.result() - answered_at)


def main() -> int:
    repeats = arguments(__doc__, repeats=20).parse_args().repeats
    report = Report("Two processes and a webhook", judged_by=max)
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes, Webhook() as webhook:
        laptop = nodes.new("laptop", cookie=nodes.cookie)
        server = nodes.new("server", cookie=nodes.cookie, seeds=laptop.mesh_port.address, notify=webhook.url)
        start(laptop, server)
        wait_for_mesh(laptop, server)
        laptop.call("create_room", id="work")
        samples = repeat(lambda _: round_trip(laptop, server, webhook), repeats)
        report.add("From asking on A until B's webhook is called", samples["notified"], "ms", TARGET_MS)
        report.add("From answering on B until the agent on A has it", samples["woken"], "ms")
        for victim in (laptop, server):
            victim.kill()
            victim.start()
            wait_for_mesh(laptop, server)
            notified = dict(round_trip(laptop, server, webhook))["notified"]
            name = "A" if victim is laptop else "B"
            report.add(f"The first webhook after {name} is killed and restarted", [notified], "ms", TARGET_MS)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
