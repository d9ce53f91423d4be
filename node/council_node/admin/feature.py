from council_node.admin.integrity import Checks
from council_node.admin.upkeep import (
    follow_purges,
    keep_checking,
    keep_measuring,
    keep_trimming,
    remove_leftover_files,
)
from council_node.core.feature import Feature
from council_node.core.scrubbing import keep_scrubbing

FEATURE = Feature(
    __package__,
    services=[Checks],
    jobs=[keep_scrubbing, follow_purges, remove_leftover_files, keep_measuring, keep_trimming, keep_checking],
)
