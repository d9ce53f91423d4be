from council_node.core.decisions.carrier import Carrier
from council_node.core.feature import Feature
from council_node.features.slack.decisions import carry_unlinking
from council_node.features.slack.transfers import SlackTransfers

FEATURE = Feature(__package__, hooks=[SlackTransfers(), Carrier("privacy", carry_unlinking)])
