from council_node.admin.backups.hooks import NodeBackups
from council_node.admin.backups.own_copies import keep_copies_scrubbed
from council_node.core.feature import Feature

FEATURE = Feature(__package__, hooks=[NodeBackups()], jobs=[keep_copies_scrubbed])
