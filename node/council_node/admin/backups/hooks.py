"""Tells a purge about the backups."""

from pathlib import Path

from council_node.admin.backups.known import known_backups
from council_node.admin.backups.own_copies import copies_are_scrubbed
from council_node.core.database import Database
from council_node.core.purges.finishing import Backups


class NodeBackups(Backups):
    async def scrubbed(self, database: Database) -> bool:
        return await copies_are_scrubbed(database)

    def known(self, folder: Path) -> list[str]:
        return known_backups(folder)
