import pytest

from tests.cluster.loopback import Loopback


@pytest.fixture
async def loopback(tmp_path):
    nodes = Loopback(tmp_path)
    yield nodes
    await nodes.close()
