from council_node.core.feature import Feature
from council_node.core.purges.applying import Eraser
from council_node.replication.outbox.purging import erase_purged_posts

FEATURE = Feature(__package__, hooks=[Eraser(erase_purged_posts)])
