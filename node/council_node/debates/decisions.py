from council_node.decisions.source import Source
from council_node.decisions.standing import Standing
from council_node.messages.purging import PURGED_MESSAGES
from council_node.scrubbing import request_scrub
from council_node.session import Writing

PURGED_TURNS = Standing("purged turn")
_TURN = "room_uid || ' ' || stage || ' ' || position"


def carry_purged_turns(tx: Writing, source: Source) -> None:
    """An answer that was still sealed had no id yet, by which the ledger could name it."""
    purged = {message_id for (message_id,) in tx.rows(f"SELECT id FROM {PURGED_MESSAGES.entries}")}
    for turn, message_id in source.rows(f"SELECT {_TURN}, message_id FROM debate_turns"):
        if message_id in purged:
            PURGED_TURNS.set(tx, turn)
    for turn in PURGED_TURNS.all(tx):
        if tx.execute(
            f"UPDATE debate_turns SET sealed = ?1 WHERE room_uid = ?2 AND {_TURN} = ?3 AND sealed != ?1",
            ("[purged]", turn.split()[0], turn),
        ):
            request_scrub(tx)
