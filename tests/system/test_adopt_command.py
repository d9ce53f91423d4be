import json
import sqlite3

import pytest

from tests.support.disks import unsettled
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def test_adopt_shows_its_plan_first_and_the_former_owner_hands_over_what_it_had(nodes):
    alder, birch = nodes.mesh("alder", "birch", mirrors=1)

    def settled():
        return not unsettled([alder.data_dir, birch.data_dir], 1)

    alder.call("create_room", id="design")
    alder.call("post_to_room", room_id="design", author="ada", message="mirrored")
    wait_until(settled, "the mirror", ignoring=sqlite3.OperationalError)
    assert "is alive" in birch.cli("adopt", "alder", "--yes").stderr
    birch.stop()
    alder.call("post_to_room", room_id="design", author="ada", message="only on alder")
    alder.stop()
    birch.start().wait_to_see(alder, state="dead")

    plan = birch.cli("adopt", "alder")
    assert plan.returncode == 1
    assert "add --yes" in plan.stderr
    assert ["design", "birch"] in [line.split()[:2] for line in plan.stdout.splitlines()]
    assert "Would adopt 1 room" in birch.say("adopt_node", node="alder", dry_run=True).text
    done = birch.cli("adopt", "alder", "--yes", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["forgotten"]
    birch.call("post_to_room", room_id="design", author="ada", message="after the adoption")

    alder.start()
    wait_until(settled, "alder to step down", ignoring=sqlite3.OperationalError)
    transcript = alder.say("read_transcript", room_id="design").text
    assert [transcript.count(it) for it in ("mirrored", "only on alder", "after the adoption")] == [1, 1, 1]
