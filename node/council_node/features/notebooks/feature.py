from council_node.core.feature import Feature
from council_node.features.notebooks.privacy import EntryPrivacy

FEATURE = Feature(__package__, hooks=[EntryPrivacy()])
