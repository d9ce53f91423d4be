"""How long a round lasts when `council debate` runs five agents that take 2 s each."""

import json
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from benchmarks.report import Report, arguments, repeat
from tests.support import debater
from tests.support.nodes import Node, Nodes

AGENTS = [f"agent{number}" for number in range(1, 6)]
AGENT_SECONDS = 2
ROUND = f"A round of {len(AGENTS)} agents that take {AGENT_SECONDS} s each"


def debate(node: Node, _: int) -> Iterator[tuple[str, float]]:
    """By the owner's clock: from the opening post, or the synthesis before, until the answers are unsealed."""
    done = node.cli("debate", "Which queue?", "--agents", ",".join(AGENTS), "--max-rounds", "2", "--json")
    assert done.returncode == 0, done.stderr
    status = json.loads(done.stdout)
    messages = node.call("get_messages", room_id=status["room_id"], last_n=50)["messages"]
    posted = {message["id"]: datetime.fromisoformat(message["created_at"]) for message in messages}
    opened = min(posted.values())
    for round_ in status["rounds"]:
        assert len(round_["answers"]) == len(AGENTS), done.stderr
        closed = max(posted[answer["message_id"]] for answer in round_["answers"])
        yield ROUND, (closed - opened).total_seconds()
        opened = posted[round_["synthesis"]["message_id"]]


def main() -> int:
    repeats = arguments(__doc__, repeats=5).parse_args().repeats
    report = Report("One node, and `council debate` with command agents", judged_by=max)
    agent = debater.command("Kafka.", "--seconds", AGENT_SECONDS, "--verdict", "continue")
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        node = nodes.start()
        debater.write_agents(node.data_dir, **dict.fromkeys(AGENTS, agent))
        report.add(ROUND, repeat(partial(debate, node), repeats)[ROUND], "s", 3)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
