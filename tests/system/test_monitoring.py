"""Metrics, request ids in the logs, and `council doctor`."""

import json
from itertools import pairwise

import pytest
from prometheus_client.parser import text_string_to_metric_families

from council_cluster.routing.call_log import logged
from council_gateway.cli.doctor.running import clocks
from council_node.base.errors import InvalidArgument
from council_node.core.status import PeerCheck
from tests.support.nodes import start, unique
from tests.support.ports import Port
from tests.support.released import as_released
from tests.support.rooms import Room
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def pair(module_nodes):
    return module_nodes.mesh("ash", "beech", debug=1, log_format="json")


def samples(node):
    families = text_string_to_metric_families(node.http.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def value(node, name, **labels):
    return sum(it.value for it in samples(node) if it.name == name and labels.items() <= it.labels.items())


def calls_logged(node, request_id):
    lines = [json.loads(line) for line in node.log.splitlines() if line.startswith("{")]
    return [line for line in lines if line.get("request_id") == request_id and line["message"] == "Call"]


def doctor(node, **env):
    """The findings that are not `ok`, by check."""
    done = node.cli("doctor", "--json", env=env)
    report = json.loads(done.stdout)
    failed = any(it["level"] == "failure" for it in report["findings"])
    assert (done.returncode, report["ok"]) == (int(failed), not failed)
    assert all(it["fix"] for it in report["findings"] if it["level"] in ("warning", "failure"))
    return {it["check"]: (it["level"], it["what"]) for it in report["findings"] if it["level"] != "ok"}


def files(node):
    return {path: path.read_bytes() for path in node.data_dir.rglob("*") if path.is_file()}


def test_metrics_count_calls_and_refusals_and_name_no_room(pair):
    ash, _ = pair
    room = Room(ash)
    room.call("room_stats")
    ash.refusal("room_stats", room_id="nowhere")
    ash.refusal("room_stats")
    ash.refusal("made_up_tool")
    ash.with_key("wrong").refusal("room_stats")

    assert value(ash, "council_calls_total", tool="room_stats") == 3
    for code in ("room_not_found", "invalid_argument"):
        assert value(ash, "council_call_errors_total", tool="room_stats", code=code) == 1
    for code in ("unknown_tool", "unauthenticated"):
        assert value(ash, "council_refusals_total", code=code) == 1
    buckets = [it.value for it in samples(ash) if it.labels.get("tool") == "room_stats" and "le" in it.labels]
    assert buckets[-1] == 3
    assert all(lower <= upper for lower, upper in pairwise(buckets))
    assert value(ash, "council_peers", state="alive") == 1
    assert value(ash, "council_database_bytes") > 0
    text = ash.http.get("/metrics").text
    assert not any(word in text for word in (room.id, "nowhere", "made_up_tool"))


@pytest.mark.parametrize("door", ["rest", "mcp"])
@pytest.mark.parametrize("tool", ["post_to_room", "read_room", "search_messages"])
def test_one_request_id_on_both_nodes(pair, door, tool):
    ash, beech = pair
    room, request_id, text = Room(beech), unique("request"), unique("confidential")
    arguments = {
        "post_to_room": {"room_id": room.id, "author": "claude", "message": text},
        "read_room": {"room_id": room.id},
        "search_messages": {"query": text, "cluster_wide": True},
    }[tool]
    rpc = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    }
    path, body = ("/mcp", rpc) if door == "mcp" else (f"/api/v1/{tool}", arguments)
    headers = {"X-Request-Id": request_id, "Authorization": f"Bearer {ash.operator_key}"}

    assert ash.http.post(path, json=body, headers=headers).headers["X-Request-Id"] == request_id
    assert [(it["operation"], it["outcome"]) for it in calls_logged(ash, request_id)] == [(tool, "ok")]
    assert {it["peer"] for it in calls_logged(beech, request_id)} == {"ash"}
    assert not any(secret in ash.log + beech.log for secret in (text, ash.operator_key))


@pytest.mark.parametrize("offered", ["", "two words", "x" * 129])
def test_a_malformed_id_is_replaced(pair, offered):
    response = pair[0].http.post("/api/v1/read_room", headers={"X-Request-Id": offered})
    given = response.headers["X-Request-Id"]
    assert given != offered
    assert [it["outcome"] for it in calls_logged(pair[0], given)] == ["invalid_argument"]


def test_doctor_passes_a_sound_node(pair):
    assert doctor(pair[1]) == {}


def test_skewed_clocks_are_named():
    aheads = {"ash": 0.4, "beech": 90, "cedar": -30}
    peers = [PeerCheck(node=node, answered=True, clock_ahead_seconds=it) for node, it in aheads.items()]
    assert [it.what for it in clocks(peers)] == ["beech is 90 s ahead", "cedar is 30 s behind"]


def test_doctor_finds_what_would_stop_a_start(pair, nodes):
    ash, _ = pair
    elm = nodes.new("elm", cookie=nodes.cookie, seeds=ash.mesh_port.address, http_addr=ash.http_port.address)
    found = doctor(elm)
    assert {check for check, (level, _) in found.items() if level == "failure"} == {"ports", "cookie"}
    assert not elm.data_dir.exists()


@pytest.mark.slow
def test_doctor_goes_on_after_bad_settings(nodes):
    elm = nodes.new("elm", auth="maybe")
    elm.data_dir.mkdir()
    (elm.data_dir / "council-mesh.db").write_bytes(b"not a database" * 100)
    found = doctor(elm)
    assert "COUNCIL_AUTH" in found["settings"][1]
    assert found["database"][0] == "failure"
    assert "Fix: " in elm.cli("doctor").stdout


@pytest.mark.slow
def test_doctor_changes_nothing_and_a_lost_peer_is_counted(nodes):
    ash, beech = nodes.mesh("ash", "beech")
    Room(beech).post("Kept in the WAL.")
    beech.kill()
    before = files(beech)
    assert doctor(beech).keys() == {"reachability", "clock", "versions"}
    assert files(beech) == before
    assert ash.states().keys() == {"ash", "beech"}
    ash.call("list_rooms", cluster_wide=True)
    assert value(ash, "council_fan_out_failures_total", reason="unreachable") == 1

    ash.stop()
    before = files(ash)
    assert "database" not in doctor(ash)
    assert files(ash) == before


@pytest.mark.slow
def test_doctor_finds_that_a_peer_without_relays_cannot_call_back(nodes):
    closed = Port()
    try:
        ash = nodes.new("ash", cookie=nodes.cookie)
        elm = nodes.new(
            "elm", cookie=nodes.cookie, seeds=ash.mesh_port.address, advertise_addr=closed.address
        )
        start(as_released(ash), elm)
        wait_until(lambda: "ash" in elm.states(), "elm to meet ash")
        found = doctor(elm, COUNCIL_EMBEDDINGS="1", COUNCIL_OLLAMA_URL=f"http://{closed.address}")
    finally:
        closed.release()
    assert found["reachability"] == (
        "failure",
        f"ash cannot call back at {closed.address}: connection refused",
    )
    assert found["embedder"][0] == "failure"


def test_only_a_failure_inside_the_node_is_logged_without_debug(caplog):
    caplog.set_level("INFO", "council_cluster")
    for error in (InvalidArgument("confidential"), ValueError("confidential")):
        with pytest.raises(type(error)), logged("read_room"):
            raise error
    assert [(it.levelname, it.outcome) for it in caplog.records] == [("ERROR", "internal")]
    assert "confidential" not in str(vars(caplog.records[0]))
