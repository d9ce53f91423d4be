"""A debate's end, as an item for every person."""

from collections.abc import Iterator

from council_node.base import clock
from council_node.core.transaction import Reading
from council_node.features.debates.table import MOVED
from council_node.features.needs.sources import Found, NeedSource
from council_node.features.needs.table import ANYONE, waiting_for

# So that someone who joins the team is not handed every debate that it ever had.
LISTED_FOR = 30 * clock.DAY


def _ended(tx: Reading, names: list[str]) -> Iterator[Found]:
    return waiting_for(tx, [ANYONE], since=clock.now() - LISTED_FOR)


ENDED_DEBATES = NeedSource(_ended, lambda notice: notice.kind == MOVED)
