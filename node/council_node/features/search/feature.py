from council_node.core.feature import Feature
from council_node.features.search.index import WordIndexer

FEATURE = Feature(__package__, services=[WordIndexer], jobs=[WordIndexer.follow])
