from council_node.core.decisions.carrier import Carrier
from council_node.core.feature import Feature
from council_node.features.archives.decisions import carry_private_archives
from council_node.features.archives.transfers import ArchiveTransfers
from council_node.features.archives.visibility import VISIBLE_ARCHIVES

FEATURE = Feature(
    __package__, hooks=[ArchiveTransfers(), VISIBLE_ARCHIVES, Carrier("privacy", carry_private_archives)]
)
