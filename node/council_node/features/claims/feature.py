from council_node.core.feature import Feature
from council_node.features.claims.ending import FreeClaims
from council_node.rooms.transfer_hooks import HeadTable

FEATURE = Feature(__package__, hooks=[HeadTable("claims"), FreeClaims()])
