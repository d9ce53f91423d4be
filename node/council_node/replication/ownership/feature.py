from council_node.core.feature import Feature
from council_node.core.purges import Eraser
from council_node.replication.ownership.homing import Homing
from council_node.replication.ownership.transfer_runner import TransferRunner
from council_node.replication.rows.purging import erase_purged_without_head

FEATURE = Feature(
    __package__,
    hooks=[Eraser(erase_purged_without_head)],
    services=[TransferRunner, Homing],
    jobs=[TransferRunner.run, Homing.run],
)
