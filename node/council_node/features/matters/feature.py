from council_node.core.feature import Feature
from council_node.features.matters.archive_hooks import MatterArchiveObserver

FEATURE = Feature(__package__, hooks=[MatterArchiveObserver()])
