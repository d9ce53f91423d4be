"""The door that every way in goes through: a tool's name and raw arguments, to a typed result."""

from collections.abc import Mapping
from typing import Any

from council_cluster.routing.router import Router
from council_gateway.coercion import is_blank, parse_arguments, unknown_parameters
from council_gateway.settings import Settings
from council_node.arguments import Arguments, ClusterWide
from council_node.caller import Caller
from council_node.catalog import AnyOperation
from council_node.errors import InvalidArgument
from council_node.model import Model


class Hub:
    def __init__(self, router: Router, settings: Settings) -> None:
        self.router = router
        self.node = router.node
        self.settings = settings
        self.ready = False

    def arguments(self, tool: AnyOperation, given: Mapping[str, Any]) -> Arguments:
        if (
            self.settings.cluster_wide
            and issubclass(tool.arguments, ClusterWide)
            and is_blank(given.get("cluster_wide"))
        ):
            given = {**given, "cluster_wide": True}
        args: Arguments = parse_arguments(tool.arguments, given, strict=tool.writes)
        return args

    async def call(
        self, tool: AnyOperation, given: Mapping[str, Any], caller: Caller
    ) -> tuple[Arguments, Model]:
        """Return the arguments as they were understood, and the result."""
        try:
            args = self.arguments(tool, given)
            return args, await self.router.call(tool, args, caller)
        except InvalidArgument as error:
            # A read ignores an unknown parameter, but if it then fails, that is the likely cause.
            for name, advice in {} if tool.writes else unknown_parameters(tool.arguments, given).items():
                error.message += f" There is no parameter {name!r}. {advice}"
            raise
