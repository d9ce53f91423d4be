from council_node.core.feature import Feature
from council_node.features.archives.transfers import ArchiveTransfers

FEATURE = Feature(__package__, hooks=[ArchiveTransfers()])
