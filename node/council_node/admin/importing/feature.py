from council_node.admin.importing.job import Importer
from council_node.core.feature import Feature

FEATURE = Feature(__package__, services=[Importer])
