from council_node.core.decisions import Carrier
from council_node.core.feature import Feature
from council_node.core.purges import Eraser
from council_node.features.debates.briefing import BRIEF_SOURCES
from council_node.features.debates.deadlines import keep_deadlines
from council_node.features.debates.merges import MERGES
from council_node.features.debates.needs import ENDED_DEBATES
from council_node.features.debates.purging import DebatePurger, carry_purged_turns, erase_purged_answers
from council_node.features.debates.room_kind import DebateRoom
from council_node.features.debates.waiting import Waiter
from council_node.rooms.transfer_hooks import Addition, HeadTable

FEATURE = Feature(
    __package__,
    hooks=[
        *MERGES,
        *BRIEF_SOURCES,
        ENDED_DEBATES,
        HeadTable("debates"),
        Addition("debates", "follow-ups", ("follow_ups",)),
        DebateRoom(),
        DebatePurger(),
        Eraser(erase_purged_answers),
        Carrier("purges", carry_purged_turns),
    ],
    services=[Waiter],
    jobs=[keep_deadlines],
)
