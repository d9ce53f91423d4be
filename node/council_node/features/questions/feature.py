from council_node.core.feature import Feature
from council_node.features.questions.needs import OPEN_QUESTIONS
from council_node.rooms.transfer_hooks import Addition

FEATURE = Feature(__package__, hooks=[OPEN_QUESTIONS, Addition("questions", "questions")])
