from council_node.core.feature import Feature
from council_node.rooms.transfer_hooks import Addition

FEATURE = Feature(__package__, hooks=[Addition("questions", "questions")])
