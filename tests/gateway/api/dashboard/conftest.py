import pytest

from tests.support.browser import Browsing, chromium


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
