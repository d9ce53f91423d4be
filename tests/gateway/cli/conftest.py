from contextlib import ExitStack

import pytest

from tests.support.agent_programs import Agent


@pytest.fixture
def connected(request, tmp_path):
    """Makes an `Agent` from a client's name, at the shared node unless it is given another."""
    with ExitStack() as stack:
        yield lambda client, node=None: Agent(
            node or request.getfixturevalue("node"), tmp_path, client, stack
        )
