from council_node.core.feature import Feature
from council_node.features.matters.archive_hooks import MatterArchiveObserver
from council_node.features.matters.transfers import MatterTransfers

FEATURE = Feature(__package__, hooks=[MatterTransfers(), MatterArchiveObserver()])
