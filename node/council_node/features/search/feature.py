from council_node.core.feature import Feature
from council_node.features.search.index import WordIndexer
from council_node.features.search.integrity import MessageWordIndex
from council_node.features.search.observer import WordIndexUpdater

FEATURE = Feature(
    __package__,
    hooks=[WordIndexUpdater(), MessageWordIndex()],
    services=[WordIndexer],
    jobs=[WordIndexer.follow],
)
