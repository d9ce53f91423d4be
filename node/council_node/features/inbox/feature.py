from council_node.core.feature import Feature
from council_node.features.inbox.delivery import Deliveries
from council_node.features.inbox.guard import NEEDS_PERSON
from council_node.features.inbox.replies import DeliveredReplies
from council_node.features.inbox.visibility import VISIBLE_RETURNS
from council_node.rooms.flags import Flags

FEATURE = Feature(
    __package__, hooks=[Deliveries(), Flags((NEEDS_PERSON,)), VISIBLE_RETURNS, DeliveredReplies()]
)
