from council_gateway.render.document import renders
from council_gateway.render.text import name
from council_node.admin.backups.operations import back_up_node
from council_node.admin.backups.taking import NOT_HELD, BackupTaken


@renders(back_up_node)
def _taken(backup: BackupTaken) -> str:
    return f"Wrote {backup.size_bytes:,} bytes to {name(backup.path)}. {NOT_HELD}"
