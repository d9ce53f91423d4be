from council_node.core.feature import Feature
from council_node.features.needs.builtin import SOURCES
from council_node.features.needs.merges import MERGES
from council_node.features.needs.names import PeopleByName
from council_node.features.needs.pending import QUEUED_MENTIONS, AddressPeople
from council_node.features.needs.table import Addressed
from council_node.features.needs.undoing import RecentDismissals
from council_node.rooms.transfer_hooks import Addition

FEATURE = Feature(
    __package__,
    services=[RecentDismissals],
    hooks=[
        *MERGES,
        *SOURCES,
        QUEUED_MENTIONS,
        AddressPeople(),
        Addressed(),
        PeopleByName(),
        Addition("needs", "what waits for people", droppable=True),
        Addition("room_people", "who its people are", droppable=True),
        Addition("dismissals", "what people have dismissed", droppable=True),
    ],
)
