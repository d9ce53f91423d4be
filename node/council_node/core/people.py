"""The people of the cluster: each node's operator, and the holders of people's keys.

Whether a call is a person's is another matter, which `Caller.person` says.
"""

from council_node.base import clock
from council_node.base.model import Model
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.keys.model import name_key
from council_node.core.keys.table import all_keys
from council_node.core.records.table import Kind
from council_node.core.transaction import Reading

# The names that stand for any person.
ANY_PERSON = ("human", "person")


class NodePerson(Model):
    name: str


# By node id.
NODE_PEOPLE = Kind("person", NodePerson)


def node_person(tx: Reading) -> str | None:
    """The name of this node's operator, from COUNCIL_PERSON."""
    person = NODE_PEOPLE.get(tx.as_system(), tx.node.id)
    return person.name if person else None


def people(tx: Reading) -> dict[str, str]:
    """Their names by name key, whoever the caller is. The operation must decide who may see them."""
    now = clock.to_datetime(clock.now())
    holders = (key.name for key in all_keys(tx) if key.names_a_person and key.is_live(now))
    return {
        name_key(name): name for name in (*(it.name for it in NODE_PEOPLE.select(tx.as_system())), *holders)
    }


async def name_node_person(database: Database, name: str) -> None:
    if await database.read(SYSTEM, node_person) != name:
        await database.write(SYSTEM, lambda tx: NODE_PEOPLE.put(tx, tx.node.id, NodePerson(name=name)))
