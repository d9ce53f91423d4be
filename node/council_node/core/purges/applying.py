"""Erasing whatever the ledgers name and a database still holds."""

from collections.abc import Callable
from dataclasses import dataclass

from council_node.core.scrubbing import request_scrub
from council_node.core.transaction import Writing


@dataclass(frozen=True)
class Eraser:
    """A hook. They run in the order of the features, so one may add to the ledger of a later feature."""

    # Erases what its ledger names, and says whether there was any.
    erase: Callable[[Writing], bool]


def apply_purges(tx: Writing) -> bool:
    """Say whether anything went, whose bytes are then due a scrub. Call it as SYSTEM, after rows came in."""
    erased = [eraser.erase(tx) for eraser in tx.hooks(Eraser)]
    if any(erased):
        request_scrub(tx)
    return any(erased)


@dataclass(frozen=True)
class LocalLedger:
    """A hook, for a feature that notes its purges in a table of its own, which peers are not told of."""

    table: str
    # The kind of event that tells of a new row there.
    event: str
