from council_node.core.feature import Feature
from council_node.features.tasks.attempts import Attempts
from council_node.features.tasks.briefing import BRIEF_SOURCES
from council_node.features.tasks.holding import TaskClaims
from council_node.features.tasks.leftovers import Leftovers
from council_node.features.tasks.merges import MERGES
from council_node.rooms.transfer_hooks import Addition

FEATURE = Feature(
    __package__,
    hooks=[
        *MERGES,
        *(Addition(table, "tasks") for table in ("tasks", "task_waits", "task_boards")),
        TaskClaims(),
        *BRIEF_SOURCES,
        Leftovers(),
    ],
    services=[Attempts],
)
