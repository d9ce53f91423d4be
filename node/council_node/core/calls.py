"""How a feature learns of the calls that the router runs."""

from typing import Any

from council_node.core.arguments import Arguments
from council_node.core.context import Context
from council_node.core.operation import A, Operation


class CallObserver:
    """A hook. It is on the path of every call, so it must be quick."""

    async def received(self, ctx: Context, operation: Operation[Any, Any], args: Arguments) -> None:
        """A call has come in at this node, and is about to be routed. This may add to `ctx.caller`."""

    async def forwarding(self, ctx: Context, args: A, owner: str) -> A:
        """A call is about to go to the peer with this id. Return the arguments to send."""
        return args

    def ran(self, ctx: Context, operation: Operation[Any, Any], args: Arguments) -> None:
        """An operation has succeeded on this node. `ctx.events` is what it wrote."""
