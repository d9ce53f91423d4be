from council_node.core.decisions.source import Source
from council_node.core.purges.ledger import PREFIX
from council_node.core.records.decisions import keep_newer, records_in
from council_node.core.transaction import Writing


def carry_ledger(tx: Writing, source: Source) -> None:
    keep_newer(tx, records_in(source, f"{PREFIX}*"))
