from council_node.core.feature import Feature
from council_node.features.brief.changes import changed_rooms
from council_node.features.brief.decisions import decisions_in_rooms
from council_node.features.brief.sources import Source
from council_node.features.brief.visits import Visits

FEATURE = Feature(
    __package__,
    hooks=[Source("decisions", decisions_in_rooms), Source("changes", changed_rooms)],
    services=[Visits],
    jobs=[Visits.keep_saving],
)
