"""Learning which of this node's records are cited on other nodes, without naming any to them."""

from dataclasses import replace

from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.caller import SYSTEM
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.transaction import Reading
from council_node.features.matters.purging import note_public_citations, publicly_cited


class CitedRecords(Model):
    ids: list[str] = []


@step()
def list_cited_records(tx: Reading, args: Arguments) -> CitedRecords:
    tx.caller.require_node()
    return CitedRecords(ids=publicly_cited(tx))


async def learn_of_citations(ctx: Context) -> None:
    """Citations are recorded as they are made, but a restore loses some and format 24 recorded none."""
    own = replace(ctx, caller=SYSTEM, request_id=None, warnings=[])
    cited = {it for answer in await own.gather(list_cited_records, Arguments()) for it in answer.ids}
    if cited:
        await own.write(lambda tx: note_public_citations(tx, cited))
