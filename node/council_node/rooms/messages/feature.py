from council_node.core.decisions import Carrier
from council_node.core.feature import Feature
from council_node.core.purges import Eraser
from council_node.rooms.messages.decisions import carry_hiding_moves, infer_purged_revisions, recall_purges
from council_node.rooms.messages.merges import MERGES
from council_node.rooms.messages.purging import erase_purged_messages
from council_node.rooms.transfer_hooks import Addition

FEATURE = Feature(
    __package__,
    hooks=[
        *MERGES,
        Addition("messages", "people's edits of others' messages", ("edited_by",)),
        Eraser(erase_purged_messages),
        Carrier("purges", recall_purges),
        Carrier("purges", infer_purged_revisions),
        Carrier("privacy", carry_hiding_moves),
    ],
)
