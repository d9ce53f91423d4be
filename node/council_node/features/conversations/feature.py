from council_node.core.feature import Feature
from council_node.features.conversations.syncer import Syncer

FEATURE = Feature(__package__, services=[Syncer], jobs=[Syncer.keep_refreshing])
