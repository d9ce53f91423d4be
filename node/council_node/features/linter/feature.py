from council_node.core.feature import Feature
from council_node.features.linter.sweep import sweep_periodically

FEATURE = Feature(__package__, jobs=[sweep_periodically])
