from council_node.decisions.source import Source
from council_node.purges.ledger import PREFIX
from council_node.records.decisions import keep_newer, records_in
from council_node.session import Writing


def carry_ledger(tx: Writing, source: Source) -> None:
    keep_newer(tx, records_in(source, f"{PREFIX}*"))
