from datetime import UTC, datetime

import pytest

from council_node.base.errors import Conflict, NotFound
from council_node.features.matters.model import Matter
from council_node.features.matters.names import require_one, resolve


def matter(name, **details):
    place = {"node": "alder", "node_id": "1", "visibility": "private", "updated_at": datetime.now(UTC)}
    return Matter(id=f"matter:{name}", uid=name, name=name, **place, **details)


MATTERS = [
    matter("Database migration", aliases=["数据库迁移", "pg move"], keywords=["pgloader"]),
    matter("Database backups", aliases=["nightly"], description="Restoring from cold storage"),
    matter("Café menu", aliases=["nightly", "Billing"]),
    matter("Billing"),
    matter("Rollout phase 2"),
]


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("database MIGRATION", "Database migration"),
        ("continue the database migration", "Database migration"),
        ("where were we with the database migration yesterday?", "Database migration"),
        ("databse migraton", "Database migration"),
        ("please continue the databse migration from last week", "Database migration"),
        ("migration", "Database migration"),
        ("migrations", "Database migration"),
        ("pg-move", "Database migration"),
        ("继续数据库迁移", "Database migration"),
        ("请帮我继续昨天的数据库迁移工作", "Database migration"),
        ("数据库牵移", "Database migration"),
        ("迁移", "Database migration"),
        ("that pgloader thing", "Database migration"),
        ("cafe menu", "Café menu"),
        ("billing", "Billing"),
        ("rolout phase 2", "Rollout phase 2"),
    ],
)
def test_ordinary_words_find_their_matter(query, meant):
    assert resolve(MATTERS, query)[0].name == meant


@pytest.mark.parametrize(
    ("query", "offered"),
    [
        ("continue the database work", ["Database migration", "Database backups"]),
        ("nightly", ["Database backups", "Café menu"]),
        ("the database migration and the database backups", ["Database migration", "Database backups"]),
        ("cold feet", ["Database backups"]),
        ("rollout phase 3", ["Rollout phase 2"]),
        ("kubernetes upgrade", []),
        ("continue the work", []),
        ("?!", []),
    ],
)
def test_doubtful_words_are_not_guessed_at(query, offered):
    chosen, fitting = resolve(MATTERS, query)
    assert (chosen, [it.name for it in fitting]) == (None, offered)


def test_a_tool_that_acts_on_a_matter_only_suggests_a_near_miss():
    assert require_one(MATTERS, " PG Move").name == "Database migration"
    with pytest.raises(NotFound, match="Did you mean 'Database migration'"):
        require_one(MATTERS, "databse migration")
    with pytest.raises(Conflict, match=r"Database backups.*Café menu"):
        require_one(MATTERS, "nightly")
