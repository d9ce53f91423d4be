from council_node.core.feature import Feature
from council_node.features.claims.arbiter.judging import Arbiter
from council_node.features.claims.arbiter.upkeep import (
    drop_ended_reservations,
    look_after_repositories,
    watch_claims_as_arbiter,
)
from council_node.features.claims.briefing import BRIEF_SOURCES
from council_node.features.claims.ending import FreeClaims
from council_node.features.claims.merges import MERGES
from council_node.features.claims.operations.take import EarlierOwners
from council_node.features.claims.renewing import Work, renew_for_work
from council_node.features.claims.upkeep import Started, end_claims_when_due
from council_node.rooms.transfer_hooks import Addition, HeadTable

FEATURE = Feature(
    __package__,
    hooks=[
        *MERGES,
        *BRIEF_SOURCES,
        Addition("claims", "claims' sessions", ("session", "session_id", "auto_renew"), droppable=True),
        Addition("claims", "claims' repositories", ("repo",), droppable=True),
        Addition("claims", "claims that wait for their arbiter", ("pending_since", "proposal")),
        Addition("claims", "claims' keys and endings", ("key_id", "ended"), droppable=True),
        HeadTable("claims"),
        FreeClaims(),
        EarlierOwners(),
    ],
    services=[Started, Arbiter, Work],
    jobs=[
        end_claims_when_due,
        renew_for_work,
        watch_claims_as_arbiter,
        look_after_repositories,
        drop_ended_reservations,
    ],
)
