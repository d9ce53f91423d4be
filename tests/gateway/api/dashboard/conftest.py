import pytest

from tests.support.browser import Browsing, chromium
from tests.support.nodes import unique
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def browser():
    """One for each file, so that async tests in other files get the event loop back."""
    with chromium() as started:
        yield started


@pytest.fixture
def browse(browser):
    """`browse(node, path)` gives a live page. A console error, or a request to elsewhere, fails the test."""
    browsing = Browsing(browser)
    yield browsing
    faults = list(browsing.faults)
    browsing.close()
    assert not faults


@pytest.fixture
def dana(node, peer):
    """A person who sees only the rooms of one project, which has their name, and their key."""
    name = unique("dana")
    key = node.call("add_key", name=name, person=True, projects=[name])["key"]
    wait_until(lambda: name in str(peer.call("list_keys")), "the key to arrive")
    return name, key
