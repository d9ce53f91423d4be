from council_node.core.feature import Feature
from council_node.features.inbox.addresses import KnownNames
from council_node.features.inbox.audience import AddressPending
from council_node.features.inbox.briefing import BRIEF_SOURCES
from council_node.features.inbox.delivery import DeliveredReplies, Deliveries
from council_node.features.inbox.ending import PassOnMail
from council_node.features.inbox.guard import NEEDS_PERSON
from council_node.features.inbox.last_release import MentionAgents
from council_node.features.inbox.merges import MERGES
from council_node.features.inbox.returns import VISIBLE_RETURNS
from council_node.rooms.flags import Flags
from council_node.rooms.transfer_hooks import Addition

FEATURE = Feature(
    __package__,
    hooks=[
        *MERGES,
        *BRIEF_SOURCES,
        Addition("session_deliveries", "which sessions its mail is for", droppable=True),
        Addition("rooms", "when the loop guard stopped it", ("stopped_at",), droppable=True),
        Addition("held_back", "whom its silenced posts are for", droppable=True),
        Deliveries(),
        AddressPending(),
        KnownNames(),
        MentionAgents(),
        PassOnMail(),
        Flags((NEEDS_PERSON,)),
        VISIBLE_RETURNS,
        DeliveredReplies(),
    ],
)
