from council_node.admin.backups import restoring
from council_node.app import hooks


def restore(backup, folder, warn=lambda unknown: None):
    return restoring.restore(backup, folder, hooks(), warn)
