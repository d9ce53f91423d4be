"""A typed client for a node's REST API. It imports nothing of the server.

Start with `core`. `tools` and `models` are generated from the tools' declarations.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["AsyncClient", "Client", "CouncilError", "FeedEvent"]

if TYPE_CHECKING:
    from council_gateway.client.errors import CouncilError
    from council_gateway.client.events import FeedEvent
    from council_gateway.client.tools import AsyncClient, Client
else:
    # Imported on first use, so that hooks can find the local node without loading httpx and pydantic.
    _MODULES = {"AsyncClient": "tools", "Client": "tools", "CouncilError": "errors", "FeedEvent": "events"}

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
