"""A whole debate across two nodes, in which most things go wrong."""

import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import debater
from tests.support.browser import Browsing, chromium
from tests.support.nodes import COUNCIL, start, wait_for_mesh
from tests.support.openai import OpenAI
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow  # A seat that never answers makes each round last until its deadline.

EXAMPLE = Path(__file__).parents[2] / "examples/connector.py"
ROOM = "which-queue"
ROUND_SECONDS = 30


def refuse_inbound(host):
    host.nft(
        "add table inet nat_like",
        "add chain inet nat_like incoming { type filter hook input priority 0; }",
        "add rule inet nat_like incoming tcp flags & (syn | ack) == syn drop",
    )


def test_a_debate_outlasts_silence_revocation_and_a_crash(lan, nodes, tmp_path):
    owner, door, friends_host = lan.node("alder"), lan.node("birch"), lan.host()
    door.env["COUNCIL_HTTP_ADDR"] = f":{door.http_port.number}"
    owner.env["COUNCIL_SEEDS"] = f"{door.host.addresses[0]}:3002"
    refuse_inbound(friends_host)
    start(owner, door)
    wait_for_mesh(owner, door.with_key(door.operator_key))
    owner_is_dead, friends_hold = threading.Event(), tmp_path / "hold"
    friends_hold.touch()

    def status():
        return owner.call("debate_status", room_id=ROOM)

    def council(*argv):
        env = {"HOME": str(tmp_path), "COUNCIL_DATA_DIR": str(tmp_path), "COUNCIL_URL": owner.url}
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*COUNCIL, *argv], env=env, text=True, process_group=nodes.process_group, **pipes
        )

    with OpenAI(lambda prompt: owner_is_dead.wait(120) and "Use Postgres.") as endpoint:
        debater.write_agents(
            tmp_path,
            program=debater.command("Use Kafka.", "--verdict", "continue"),
            model={"kind": "openai", "base_url": endpoint.url, "model": "stand-in"},
            rogue=debater.command("Use a spreadsheet."),
        )
        host = council(
            *("debate", "Which queue should we use?", "--room", ROOM, "--public", "-r", "2"),
            *("-a", "program,model", "--invite", "friend,revoked,silent", f"--round-seconds={ROUND_SECONDS}"),
        )
        invitations = (re.search(r"--key (\S+)", line) for line in host.stderr)
        keys = (found[1] for found in invitations if found)
        friends_key, revoked_key = next(keys), next(keys)
        wait_until(lambda: door.with_key(friends_key).call("debate_status", room_id=ROOM), ignoring=Exception)
        friend = friends_host.spawn(
            *(
                sys.executable,
                "-I",
                "-S",
                EXAMPLE,
                f"http://{door.host.addresses[0]}:{door.http_port.number}",
            ),
            *(ROOM, *debater.command("Use NATS.", "--hold", friends_hold)),
            env={"COUNCIL_KEY": friends_key},
        )
        revoked = council("connector", "--key", revoked_key, "--agent", "rogue")
        wait_until(lambda: set(status()["rounds"][0]["answered"]) == {"program", "revoked"}, "two answers")
        wait_until(lambda: endpoint.requests and friends_hold.read_text(), "two more to be thinking")
        owner.call("revoke_key", name="revoked")
        revoked.communicate(timeout=30)
        assert revoked.returncode == 1

        owner.kill()
        owner_is_dead.set()
        friends_hold.unlink()
        assert any("Still trying." in line for line in host.stderr)
        owner.start()
        printed, told = host.communicate(timeout=4 * ROUND_SECONDS)

    assert (host.returncode, printed) == (0, "In sum: Use Kafka.\n"), told
    assert "The node answers again." in told
    assert friend.wait(timeout=60) == 0
    first, second = status()["rounds"]
    assert sorted(answer["author"] for answer in first["answers"]) == [
        "friend",
        "model",
        "program",
        "revoked",
    ]
    assert first["absent"] == ["silent"]
    assert {answer["author"]: answer["content"] for answer in second["answers"]} == {
        "program": "Use Kafka. (resumed talk-1)",
        "model": "Use Postgres.",
        "friend": "Use NATS.",
    }
    assert second["absent"] == ["silent"]
    assert [(it["name"], it["reason"]) for it in second["failed"]] == [("revoked", "Its key was revoked.")]
    asked_first, asked_again = (request.body["messages"][-1]["content"] for request in endpoint.requests)
    assert "Use NATS." in asked_again
    assert "Use NATS." not in asked_first

    (transcript,) = owner.call("read_transcript", room_id=ROOM)["transcripts"]
    assert (transcript["room"]["status"], transcript["pinned"]["content"]) == ("resolved", printed.strip())
    assert door.refusal("list_keys").status == 401
    with chromium() as browser:
        page = Browsing(browser)(door, f"/rooms/{ROOM}")
        expect(page.get_by_text("In sum: Use Kafka.").first).to_be_visible()
        expect(page.get_by_text("Use NATS.").first).to_be_attached()
