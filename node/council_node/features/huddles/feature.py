from council_node.core.decisions import Carrier
from council_node.core.feature import Feature
from council_node.features.huddles.expiry import close_when_due
from council_node.features.huddles.merges import MERGES
from council_node.features.huddles.room_kind import HuddleRoom
from council_node.features.huddles.seating import carry_seats
from council_node.rooms.transfer_hooks import HeadTable

FEATURE = Feature(
    __package__,
    hooks=[*MERGES, HeadTable("huddles"), HuddleRoom(), Carrier("access", carry_seats)],
    jobs=[close_when_due],
)
