from council_node.core.decisions.carrier import Carrier
from council_node.core.feature import Feature
from council_node.core.purges.applying import Eraser, LocalLedger
from council_node.features.conversations.decisions import carry_followed_logs, carry_purged_conversations
from council_node.features.conversations.integrity import RecordWordIndex
from council_node.features.conversations.search import RECORD_CORPUS
from council_node.features.conversations.storing import PURGED, erase_purged_conversations
from council_node.features.conversations.syncer import Syncer
from council_node.features.conversations.visibility import VISIBLE_CONVERSATIONS

FEATURE = Feature(
    __package__,
    hooks=[
        LocalLedger("purged_conversations", PURGED),
        RecordWordIndex(),
        RECORD_CORPUS,
        VISIBLE_CONVERSATIONS,
        Eraser(erase_purged_conversations),
        Carrier("purges", carry_purged_conversations),
        Carrier("privacy", carry_followed_logs),
    ],
    services=[Syncer],
    jobs=[Syncer.keep_refreshing],
)
