from council_node.core.feature import Feature
from council_node.features.presence.noting import ActivityObserver
from council_node.features.presence.operations.reach import ReachReporter
from council_node.features.presence.registry import Presence

FEATURE = Feature(__package__, hooks=[ReachReporter()], services=[Presence, ActivityObserver])
