from council_node.core.decisions import Carrier
from council_node.core.feature import Feature
from council_node.rooms.decisions import carry_room_privacy
from council_node.rooms.merges import MERGES
from council_node.rooms.privacy import COPY_RULES
from council_node.rooms.transfer_hooks import Addition

FEATURE = Feature(
    __package__,
    hooks=[
        *MERGES,
        Addition("row_versions", "", droppable=True),
        *COPY_RULES,
        Carrier("privacy", carry_room_privacy),
    ],
)
