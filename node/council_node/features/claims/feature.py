from council_node.core.feature import Feature
from council_node.features.claims.ending import FreeClaims
from council_node.rooms.transfer_hooks import Addition, HeadTable

FEATURE = Feature(
    __package__,
    hooks=[
        Addition("claims", "claims' sessions", ("session", "session_id"), droppable=True),
        HeadTable("claims"),
        FreeClaims(),
    ],
)
