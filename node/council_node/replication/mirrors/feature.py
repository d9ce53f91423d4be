from council_node.core.feature import Feature
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.mirrors.offers import Offers
from council_node.replication.mirrors.purging import follow_purges_at_mirrors

FEATURE = Feature(__package__, services=[MirrorSet, Offers], jobs=[follow_purges_at_mirrors])
