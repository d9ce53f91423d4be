from council_node.core.feature import Feature

FEATURE = Feature(__package__)
