"""Builds a node from its parts. A feature is a folder in `features/` and one line in the list below."""

import secrets
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from council_node.admin.integrity import Checks, check_if_suspect
from council_node.core.catalog import Catalog
from council_node.core.feature import Feature
from council_node.core.feed.reporter import Reporter
from council_node.core.hooks import Hooks
from council_node.core.node import Node
from council_node.core.transaction import Identity
from council_node.rooms.row_versions import keep_versions
from council_node.store import Store, Transaction

# A feature may import those before it. Their hooks are called in this order.
FEATURES = [
    "guides",
    "skills",
    "notebooks",
    "embeddings",
    "search",
    "archives",
    "linter",
    "sessions",
    "digests",
    "brief",
    "claims",
    "presence",
    "inbox",
    "tasks",
    "overview",
    "needs",
    "questions",
    "notifications",
    "slack",
    "huddles",
    "debates",
    "conversations",
    "matters",
]

# The rest of a node is put together in the same way, but none of it can be left out.
_BELOW = ["core.audit", "rooms", "rooms.messages", "rooms.links"]
_ABOVE = [
    "replication.mirrors",
    "replication.ownership",
    "replication.outbox",
    "replication.runs",
    "admin",
    "admin.backups",
    "admin.importing",
    "admin.invitations",
    "admin.keys",
    "admin.rotation",
    "admin.status",
]


@cache
def features() -> list[Feature]:
    packages = [*_BELOW, *(f"features.{name}" for name in FEATURES), *_ABOVE]
    return [_feature_in(f"council_node.{package}") for package in packages]


def _feature_in(package: str) -> Feature:
    """A folder that has only operations needs no `feature.py`."""
    module = f"{package}.feature"
    return import_module(module).FEATURE if find_spec(module) else Feature(package)


@cache
def catalog() -> Catalog:
    return Catalog(features())


def hooks() -> Hooks:
    """For work on a file that no node runs on."""
    return Hooks.of(features())


async def open_node(folder: Path, name: str, *settings: object) -> Node:
    """The node answers calls at once. Its features' jobs begin with `Node.start`.

    `settings` are objects that the features' services may ask for by type.
    """
    store = await Store.open(folder)
    try:
        healed = await check_if_suspect(store, hooks())
        await store.maintain(lambda db: keep_versions(db, hooks()))
        node = Node(store, Identity(await store.write(_node_id), name), features(), settings)
        node.services[Checks].heals += healed
        reporter = Reporter(node.database, node.feed)
        await reporter.start_over()
        node.tasks.keep_running("feed", reporter.follow)
        return node
    except BaseException:
        await store.close()
        raise


def _node_id(tx: Transaction) -> str:
    tx.db.execute("INSERT OR IGNORE INTO meta VALUES ('node_id', ?)", (secrets.token_hex(8),))
    return str(tx.db.execute("SELECT value FROM meta WHERE key = 'node_id'").fetchone()[0])
