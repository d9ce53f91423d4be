from council_node.core.decisions.carrier import Carrier
from council_node.core.feature import Feature
from council_node.features.slack.decisions import carry_unlinking
from council_node.features.slack.transfers import SlackTransfers
from council_node.rooms.transfer_hooks import HeadTable

FEATURE = Feature(
    __package__, hooks=[HeadTable("slack_channels"), SlackTransfers(), Carrier("privacy", carry_unlinking)]
)
