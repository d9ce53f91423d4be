from council_node.core.feature import Feature
from council_node.features.conversations.integrity import RecordWordIndex
from council_node.features.conversations.search import RECORD_CORPUS
from council_node.features.conversations.syncer import Syncer

FEATURE = Feature(
    __package__, hooks=[RecordWordIndex(), RECORD_CORPUS], services=[Syncer], jobs=[Syncer.keep_refreshing]
)
