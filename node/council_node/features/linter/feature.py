from council_node.core.feature import Feature
from council_node.features.linter.flags import FLAGS, FlagClearer
from council_node.features.linter.sweep import sweep_periodically
from council_node.rooms.flags import Flags

FEATURE = Feature(__package__, hooks=[FlagClearer(), Flags(FLAGS, advisory=True)], jobs=[sweep_periodically])
