from council_node.core.decisions.carrier import Carrier
from council_node.core.feature import Feature
from council_node.core.purges.applying import Eraser
from council_node.features.matters.archive_hooks import MatterArchiveObserver
from council_node.features.matters.decisions import carry_followed_files
from council_node.features.matters.key_grants import MatterLocator
from council_node.features.matters.purging import erase_purged_copies
from council_node.features.matters.room_kind import MatterRoom
from council_node.features.matters.transfers import MatterTransfers
from council_node.features.matters.visibility import VISIBLE_LINKS, VISIBLE_RELATIONS

FEATURE = Feature(
    __package__,
    hooks=[
        MatterLocator(),
        MatterRoom(),
        MatterTransfers(),
        MatterArchiveObserver(),
        VISIBLE_LINKS,
        VISIBLE_RELATIONS,
        Eraser(erase_purged_copies),
        Carrier("privacy", carry_followed_files),
    ],
)
