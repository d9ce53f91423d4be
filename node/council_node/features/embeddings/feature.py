from council_node.core.feature import Feature
from council_node.features.embeddings.corpus import MESSAGES
from council_node.features.embeddings.indexer import keep_embedding, make_indexer

FEATURE = Feature(__package__, hooks=[MESSAGES], services=[make_indexer], jobs=[keep_embedding])
