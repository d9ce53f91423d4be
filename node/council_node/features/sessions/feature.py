from council_node.core.feature import Feature
from council_node.features.sessions.members import JoinByOpening, JoinByPosting
from council_node.features.sessions.merges import MERGES
from council_node.features.sessions.registry import Sessions
from council_node.features.sessions.upkeep import look_after_sessions
from council_node.rooms.transfer_hooks import Addition

FEATURE = Feature(
    __package__,
    hooks=[
        *MERGES,
        Addition("room_sessions", "session memberships", droppable=True),
        Addition("messages", "messages' sessions", ("session", "session_id"), droppable=True),
        JoinByOpening(),
        JoinByPosting(),
    ],
    services=[Sessions],
    jobs=[look_after_sessions],
)
