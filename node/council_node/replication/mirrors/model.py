from council_node.base.model import Model
from council_node.store.formats import FIRST_FORMAT


class Copy(Model):
    """One room, as a mirror has it."""

    owner: str
    owner_name: str
    uid: str
    # Whether a whole snapshot has arrived. Until then the room has no name or epoch, and nothing finds it.
    complete: bool
    name: str = ""
    epoch: int = 0
    # A position in the owner's log compares only with others of the same generation: see `generations.py`.
    life: str
    position: int
    # When it was last known to be current, in microseconds by the owner's clock.
    as_of: int
    # The owner was restored to before this copy, which may hold what the owner has lost.
    orphaned: bool = False
    # The data format in which it was sent. It lacks whatever the owner's format has added to that.
    format: int = FIRST_FORMAT


class Copies(Model):
    # The id of the node that holds them.
    holder: str
    copies: list[Copy] = []


class Mark(Model):
    """A point in an owner's log."""

    life: str = ""
    position: int = 0
    # The time of the event there, which tells it from one that took its number after files were put back.
    stamp: int = 0
