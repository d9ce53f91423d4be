from council_node.core.feature import Feature
from council_node.core.records.projects import ProjectRecords
from council_node.features.notebooks.privacy import EntryPrivacy
from council_node.features.notebooks.table import NOTEBOOKS

FEATURE = Feature(
    __package__, hooks=[EntryPrivacy(), ProjectRecords(NOTEBOOKS, lambda notebook: notebook.id)]
)
