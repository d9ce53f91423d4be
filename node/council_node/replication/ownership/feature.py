from council_node.core.feature import Feature
from council_node.replication.ownership.transfer_runner import TransferRunner

FEATURE = Feature(__package__, services=[TransferRunner], jobs=[TransferRunner.run])
