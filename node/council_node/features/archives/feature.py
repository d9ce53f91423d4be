from council_node.core.decisions.carrier import Carrier
from council_node.core.feature import Feature
from council_node.core.purges.applying import Eraser
from council_node.features.archives.decisions import carry_private_archives
from council_node.features.archives.observers import ArchiveUpdater
from council_node.features.archives.operations.purge import PurgeFromArchives, erase_purged_from_archives
from council_node.features.archives.transfers import ArchiveTransfers
from council_node.features.archives.visibility import VISIBLE_ARCHIVES

FEATURE = Feature(
    __package__,
    hooks=[
        ArchiveUpdater(),
        PurgeFromArchives(),
        ArchiveTransfers(),
        VISIBLE_ARCHIVES,
        Eraser(erase_purged_from_archives),
        Carrier("privacy", carry_private_archives),
    ],
)
