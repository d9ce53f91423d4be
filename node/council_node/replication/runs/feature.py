from council_node.core.feature import Feature
from council_node.replication.runs.forks import Forks

FEATURE = Feature(__package__, services=[Forks], jobs=[Forks.look_at_former_places, Forks.watch_original])
