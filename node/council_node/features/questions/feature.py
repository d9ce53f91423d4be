from council_node.core.feature import Feature
from council_node.features.questions.briefing import BRIEF_SOURCES
from council_node.features.questions.merges import MERGES
from council_node.features.questions.messages import QuestionMessages, ReplayedQuestions
from council_node.features.questions.needs import OPEN_QUESTIONS, QUEUED_QUESTIONS
from council_node.features.questions.operations.expiry import expire_when_due
from council_node.rooms.transfer_hooks import Addition

FEATURE = Feature(
    __package__,
    hooks=[
        *MERGES,
        OPEN_QUESTIONS,
        QUEUED_QUESTIONS,
        Addition("questions", "questions"),
        QuestionMessages(),
        ReplayedQuestions(),
        *BRIEF_SOURCES,
    ],
    jobs=[expire_when_due],
)
