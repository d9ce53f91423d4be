from council_node.admin.status.history import History
from council_node.core.feature import Feature

FEATURE = Feature(__package__, services=[History], jobs=[History.follow])
