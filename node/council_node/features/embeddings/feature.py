from council_node.core.feature import Feature
from council_node.features.embeddings.indexer import keep_embedding, make_indexer

FEATURE = Feature(__package__, services=[make_indexer], jobs=[keep_embedding])
