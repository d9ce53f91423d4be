import socket

import pytest
from zeroconf import ServiceInfo

from council_cluster.mesh.discovery.announcement import SERVICE, announcement, verified_addresses
from council_cluster.transport.credentials import Cookie, Credentials

HOSTS = ["192.0.2.7", "2001:db8::7"]


@pytest.fixture(scope="module")
def ours():
    return Credentials.derive("the cookie of our own team", "our-node-id")


def test_only_holders_of_the_cookie_take_a_record_up(ours):
    record = announcement(HOSTS, 4000, ours)
    assert verified_addresses(record, ours) == ["192.0.2.7:4000", "[2001:db8::7]:4000"]
    assert verified_addresses(record, Credentials.derive("some other cookie entirely", "theirs")) == []


def test_after_a_change_of_cookie_a_sleeper_finds_us_but_is_not_sought_out(ours):
    changed = Credentials.of("other", ours.key, [Cookie("the next cookie of our team")], ours.accepted)
    assert len(verified_addresses(announcement(HOSTS, 4000, changed), ours)) == 2
    assert verified_addresses(announcement(HOSTS, 4000, ours), changed) == []


@pytest.mark.parametrize(("host", "port"), [("192.0.2.8", 4000), ("192.0.2.7", 22)])
def test_a_tag_is_good_for_one_address_only(ours, host, port):
    record = announcement(HOSTS, 4000, ours)
    copy = ServiceInfo(SERVICE, record.name, port=port, parsed_addresses=[host], properties=record.text)
    assert verified_addresses(copy, ours) == []


def test_records_name_nobody_and_have_nothing_in_common(ours):
    first, second = (announcement(HOSTS, 4000, ours) for _ in range(2))
    alias = first.name.partition(".")[0]
    assert alias not in (socket.gethostname(), ours.node_id, second.name.partition(".")[0])
    assert first.server == f"{alias}.local."
    assert list(first.properties.values()) == [None, None]
    assert not first.properties.keys() & second.properties.keys()
