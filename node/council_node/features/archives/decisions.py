from council_node.core.decisions.source import Source
from council_node.core.decisions.stored import StoredDecisions
from council_node.core.transaction import Writing

PRIVATE_ARCHIVES = StoredDecisions("private archive")
# Archiving a room again gives its archive a new uid.
_SUBJECT = "coalesce(source_uid, uid)"


def carry_private_archives(tx: Writing, source: Source) -> None:
    PRIVATE_ARCHIVES.enforce(
        tx,
        source.rows(f"SELECT {_SUBJECT}, visibility = 'private' FROM archives"),
        lambda it: tx.execute(
            "UPDATE archives SET visibility = 'private' WHERE ? IN (source_uid, uid)", (it,)
        ),
    )
