import pytest

from tests.support.agents import CLIENTS


@pytest.fixture(params=CLIENTS)
def connect(request):
    """Each official MCP client in turn: `async with connect(node) as agent`."""
    return CLIENTS[request.param]
