from council_node.core.feature import Feature
from council_node.features.huddles.expiry import close_when_due

FEATURE = Feature(__package__, jobs=[close_when_due])
