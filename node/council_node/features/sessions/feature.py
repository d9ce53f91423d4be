from council_node.core.feature import Feature
from council_node.features.sessions.members import JoinByPosting
from council_node.features.sessions.registry import Sessions
from council_node.features.sessions.upkeep import look_after_sessions

FEATURE = Feature(__package__, hooks=[JoinByPosting()], services=[Sessions], jobs=[look_after_sessions])
