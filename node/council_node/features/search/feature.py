from council_node.core.feature import Feature
from council_node.features.search.index import WordIndexer
from council_node.features.search.integrity import MessageWordIndex

FEATURE = Feature(__package__, hooks=[MessageWordIndex()], services=[WordIndexer], jobs=[WordIndexer.follow])
