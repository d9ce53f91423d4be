from council_node.core.feature import Feature
from council_node.features.claims.ending import FreeClaims
from council_node.features.claims.upkeep import Started, end_claims_when_due
from council_node.rooms.transfer_hooks import Addition, HeadTable

FEATURE = Feature(
    __package__,
    hooks=[
        Addition("claims", "claims' sessions", ("session", "session_id", "auto_renew"), droppable=True),
        Addition("claims", "claims' repositories", ("repo", "pending_since", "proposal"), droppable=True),
        Addition("claims", "claims' keys and endings", ("key_id", "ended"), droppable=True),
        HeadTable("claims"),
        FreeClaims(),
    ],
    services=[Started],
    jobs=[end_claims_when_due],
)
