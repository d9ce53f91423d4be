import pytest

from council_gateway.client import Client
from council_gateway.hub.throttle import TRACKED, Throttle, network_of
from council_node.app import catalog
from council_node.core.arguments import Keyed

LIMIT, FAILURES = 60, 3


@pytest.fixture(scope="module")
def strict(module_nodes):
    return module_nodes.start(rate_limit=LIMIT, failed_key_limit=FAILURES)


def ask(node, key, path="/api/v1/list_rooms"):
    return node.http.post(path, headers={"Authorization": f"Bearer {key}"})


def first_refusal(send):
    """How many requests got in before a 429, and that answer."""
    for count in range(10 * LIMIT):
        if (response := send()).status_code == 429:
            return count, response
    raise AssertionError("There was no limit")


def test_a_key_over_its_limit_waits_and_others_do_not(strict):
    busy, calm = (strict.call("add_key", name=name)["key"] for name in ("busy", "calm"))

    count, refused = first_refusal(lambda: ask(strict, busy))

    assert count >= LIMIT
    assert refused.headers["Retry-After"] == "1"
    assert refused.json()["error"]["code"] == "rate_limited"
    assert "60 requests a minute" in refused.text
    assert busy not in refused.text
    with Client(strict.url, busy) as client:
        assert client.call("list_rooms")["rooms"] == []
    assert first_refusal(lambda: ask(strict, busy, "/mcp"))[0] < LIMIT
    assert ask(strict, calm).status_code == 200


def test_failures_are_limited_and_lock_out_no_good_key(strict):
    good = strict.call("add_key", name="good")["key"]

    answers = [ask(strict, f"cmk_mistyped{number}") for number in range(FAILURES + 1)]

    assert [answer.status_code for answer in answers] == [401] * FAILURES + [429]
    assert 1 <= int(answers[-1].headers["Retry-After"]) <= 60 / FAILURES
    assert ask(strict, good).status_code == 200
    keyed = next(name for name, tool in catalog().tools.items() if issubclass(tool.arguments, Keyed))
    assert strict.refusal(keyed, key="cmk_mistyped").status == 429


def test_calls_without_a_key_are_limited_by_address_and_lock_out_no_key(strict):
    good = strict.call("add_key", name="undisturbed")["key"]
    proxied = {"X-Forwarded-For": "192.0.2.1"}

    count, refused = first_refusal(lambda: strict.http.post("/api/v1/list_rooms", headers=proxied))

    assert count >= LIMIT
    assert "gives no key" in refused.text
    assert ask(strict, good).status_code == 200
    assert strict.http.get("/ready", headers=proxied).status_code == 200


def test_an_allowance_refills_evenly_up_to_one_minute():
    now = 0
    throttle = Throttle(2, lambda: now)
    assert [throttle.spend("a") for _ in range(4)] == [0, 0, 30, 30]
    assert throttle.spend("b") == 0
    now = 20
    assert throttle.spend("a") in (10, 11)
    now = 3600
    assert [throttle.spend("a") for _ in range(3)] == [0, 0, 30]


def test_zero_is_no_limit():
    throttle = Throttle(0)
    assert not any(throttle.spend("a") for _ in range(100))


def test_only_the_most_recent_callers_are_remembered():
    throttle = Throttle(1, lambda: 0)
    throttle.spend("gone")
    for number in range(TRACKED):
        throttle.spend(str(number))
        throttle.spend("persistent")
    assert throttle.spend("persistent") == 60
    assert throttle.spend("gone") == 0


def test_an_ipv6_network_is_one_client():
    assert network_of("2001:db8::1") == network_of("2001:db8::2") != network_of("2001:db8:0:1::1")
    assert network_of("::ffff:192.0.2.1") == network_of("192.0.2.1") != network_of("::ffff:192.0.2.2")
