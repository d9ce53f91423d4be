from council_node.core.decisions import Carrier
from council_node.core.feature import Feature
from council_node.rooms.decisions import carry_room_privacy
from council_node.rooms.merges import MERGES
from council_node.rooms.privacy import COPY_RULES

FEATURE = Feature(__package__, hooks=[*MERGES, *COPY_RULES, Carrier("privacy", carry_room_privacy)])
