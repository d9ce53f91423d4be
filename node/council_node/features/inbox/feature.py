from council_node.core.feature import Feature
from council_node.features.inbox.visibility import VISIBLE_RETURNS

FEATURE = Feature(__package__, hooks=[VISIBLE_RETURNS])
