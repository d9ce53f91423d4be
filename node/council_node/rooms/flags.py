"""Flags are tags that the node sets by itself. Resolving a room clears them, and no change to them is audited."""

from typing import NamedTuple

from council_node.core.hooks import Hooks


class Flags(NamedTuple):
    """A hook, by which a feature declares its flags."""

    names: tuple[str, ...]
    # Whether they ask for tidying, so that whoever posts in the room is told of them.
    advisory: bool = False


def all_flags(hooks: Hooks) -> set[str]:
    return {name for flags in hooks(Flags) for name in flags.names}


def advisory_flags(hooks: Hooks) -> set[str]:
    return {name for flags in hooks(Flags) if flags.advisory for name in flags.names}
