"""The tables and columns that one data format has and an earlier one lacks, and which of them a room uses."""

from collections.abc import Iterable, Iterator

from council_node.core.hooks import Hooks
from council_node.core.transaction import Reading
from council_node.rooms.transfer_hooks import Addition
from council_node.store.formats import present_format, room_tables_at
from council_node.store.room_tables import RoomTables


def additions_between(hooks: Hooks, earlier: int, later: int) -> list[Addition]:
    """What no feature has declared goes by its name in the schema, and may not be dropped."""
    return list(_additions(hooks(Addition), earlier, later)) if earlier < later else []


def additions_in_use(tx: Reading, uid: str, since: int) -> list[Addition]:
    """What of a room a node of that format cannot store: rows, and values other than a column's default."""
    return [it for it in additions_between(tx.hooks, since, present_format()) if _is_used(tx, uid, it)]


def names_of(additions: Iterable[Addition]) -> list[str]:
    return list(dict.fromkeys(it.called for it in additions if it.called))


def _additions(declared: Iterable[Addition], earlier: int, later: int) -> Iterator[Addition]:
    before = room_tables_at(earlier)
    for name, table in room_tables_at(later).items():
        own = [it for it in declared if it.table == name]
        if name not in before:
            yield next((it for it in own if not it.columns), Addition(name, called=name))
            continue
        for column in table.columns:
            if column not in before[name].columns:
                found = (it for it in own if column in it.columns)
                yield next(found, Addition(name, called=f"{name}.{column}"))._replace(columns=(column,))


def _is_used(tx: Reading, uid: str, addition: Addition) -> bool:
    table = RoomTables.of(tx.db)[addition.table]
    is_set = " OR ".join(f't."{it}" IS NOT ({table.defaults[it]})' for it in addition.columns)
    found = tx.row(
        f"""SELECT 1 FROM {table.name} t
            WHERE {table.room_column} = ? AND ({is_set or 1}) AND {tx.sight.copy_rule(table.name).row} LIMIT 1""",
        (uid,),
    )
    return found is not None
