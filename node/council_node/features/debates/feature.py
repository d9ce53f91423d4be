from council_node.core.feature import Feature
from council_node.features.debates.deadlines import keep_deadlines

FEATURE = Feature(__package__, jobs=[keep_deadlines])
