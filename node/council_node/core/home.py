"""A node's home: the node on which the public rooms that it creates are to live."""

from dataclasses import dataclass

from council_node.base.errors import Conflict
from council_node.core.node_names import NAMES_SHOWN, nodes_called
from council_node.core.status import ClusterStatus, NodeStatus
from council_node.store.formats import FIRST_FORMAT


@dataclass
class Home:
    # A node's name or id, from the settings or from an invitation.
    wanted: str | None = None

    def find(self, status: ClusterStatus) -> NodeStatus:
        """It may be away, or be this node. Raises Conflict, with the cause, if no node can be the home."""
        if self.wanted is None:
            raise Conflict(
                "This node has no home. Set COUNCIL_HOME_NODE, or join with a token from `council invite --home`."
            )
        called = nodes_called(status.nodes, self.wanted)
        # A replacement may have taken over a name.
        match [it for it in called if it.state == "alive"] or called[:1]:
            case [node] if node.format > FIRST_FORMAT:
                return node
            case [node]:
                raise Conflict(
                    f"The home node {node.node} runs an earlier release, which cannot keep tasks or give a room "
                    "back, so new rooms stay here. Upgrade that node."
                )
            case []:
                known = ", ".join(it.node for it in status.nodes[:NAMES_SHOWN])
                raise Conflict(
                    f"The home node {self.wanted!r} is unknown, so new rooms stay here. Join its mesh, or set "
                    f"COUNCIL_HOME_NODE to one of: {known}."
                )
            case several:
                raise Conflict(
                    f"Several nodes go by {self.wanted!r}, so new rooms stay here. Set COUNCIL_HOME_NODE to one "
                    f"of their ids: {', '.join(it.id for it in several)}."
                )

    def live_peer(self, status: ClusterStatus) -> str | None:
        """Its id, if it is another node and can take a room now."""
        try:
            node = self.find(status)
        except Conflict:
            return None
        return node.id if node.state == "alive" and node.id != status.nodes[0].id else None
