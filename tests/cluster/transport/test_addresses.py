import pytest

from council_cluster.mesh.discovery.interfaces import listening_hosts, own_addresses, usable_hosts
from council_cluster.mesh.discovery.seeds import Seed
from council_cluster.transport.address import Address


@pytest.mark.parametrize(
    ("seed", "address"),
    [
        ("127.0.0.1", "127.0.0.1:3002"),
        (" 127.0.0.1:4000 ", "127.0.0.1:4000"),
        ("council@127.0.0.1", "127.0.0.1:3002"),
        ("::1", "[::1]:3002"),
        ("[::1]", "[::1]:3002"),
        ("council@[::1]:4000", "[::1]:4000"),
        ("localhost:4000", "127.0.0.1:4000"),
    ],
)
async def test_a_seed_suggests_its_addresses(seed, address):
    assert address in await Seed(seed).addresses()


@pytest.mark.parametrize(
    "seed", ["", ":3002", "name@", "host:port", "host:70000", "http://host", "[host]:1", "a b"]
)
def test_a_malformed_seed_is_refused(seed):
    with pytest.raises(ValueError, match="Write host"):
        Seed(seed)


def test_real_interfaces_come_before_container_bridges():
    interfaces = [
        ("lo", "127.0.0.1"),
        ("docker0", "172.17.0.1"),
        ("eth0", "fe80::1"),
        ("eth0", "2001:db8::7"),
        ("eth0", "192.0.2.7"),
    ]
    assert usable_hosts(interfaces, ipv6=True) == ["192.0.2.7", "2001:db8::7", "172.17.0.1"]
    assert usable_hosts(interfaces, ipv6=False) == ["192.0.2.7", "172.17.0.1"]
    assert usable_hosts(interfaces[:1], ipv6=True) == ["127.0.0.1"]


def test_an_advertised_address_wins_and_may_leave_out_the_port():
    listening = Address("", 4000)
    assert own_addresses(listening, Address("hub.example", 5000), ["192.0.2.7"]) == ("hub.example:5000",)
    assert own_addresses(listening, Address("hub.example", 0), ["192.0.2.7"]) == ("hub.example:4000",)


def test_a_wildcard_listener_finds_an_address_of_its_own():
    listening = Address("", 4000)
    found = Address.parse(own_addresses(listening, None, listening_hosts(listening))[0])
    assert (found.is_wildcard, found.port) == (False, 4000)
