from council_node.core.feature import Feature
from council_node.rooms.links.merges import MERGES

FEATURE = Feature(__package__, hooks=MERGES)
