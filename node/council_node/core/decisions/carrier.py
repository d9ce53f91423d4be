"""How a feature brings an earlier copy of the database up to date with what was decided since."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from council_node.core.decisions.source import Source
from council_node.core.transaction import Writing

# In this order: what was erased, who may come in, and what is hidden or no longer shared.
Stage = Literal["purges", "access", "privacy"]


@dataclass(frozen=True)
class Carrier:
    """A hook. Those of one stage run in the order of the features."""

    stage: Stage
    # Writes to the earlier copy what it reads from the later one.
    carry: Callable[[Writing, Source], None]


def carry_stage(tx: Writing, source: Source, stage: Stage) -> None:
    for carrier in tx.hooks(Carrier):
        if carrier.stage == stage:
            carrier.carry(tx, source)
