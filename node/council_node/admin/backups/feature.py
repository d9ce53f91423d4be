from council_node.admin.backups.known import known_backups
from council_node.admin.backups.own_copies import copies_are_scrubbed, keep_copies_scrubbed
from council_node.admin.backups.schedule import Schedule
from council_node.core.feature import Feature
from council_node.core.purges import Backups

FEATURE = Feature(
    __package__,
    hooks=[Backups(copies_are_scrubbed, known_backups)],
    services=[Schedule],
    jobs=[keep_copies_scrubbed, Schedule.follow],
)
