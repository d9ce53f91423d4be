"""A typed client for a node's REST API. It imports nothing of the server."""

from council_gateway.client.errors import CouncilError
from council_gateway.client.events import FeedEvent
from council_gateway.client.tools import AsyncClient, Client

__all__ = ["AsyncClient", "Client", "CouncilError", "FeedEvent"]
