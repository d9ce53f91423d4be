from council_node.core.feature import Feature
from council_node.features.slack.transfers import SlackTransfers

FEATURE = Feature(__package__, hooks=[SlackTransfers()])
