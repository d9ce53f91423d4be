from council_node.core.decisions.source import Source
from council_node.core.transaction import Writing
from council_node.features.debates.purging import PURGED_TURNS, TURN_ID
from council_node.rooms.messages.purging import PURGED_MESSAGES


def carry_purged_turns(tx: Writing, source: Source) -> None:
    """Put in the ledger the turns whose answers format 24 purged."""
    purged = {message_id for (message_id,) in tx.rows(f"SELECT id FROM {PURGED_MESSAGES.entries}")}
    known = {turn for (turn,) in tx.rows(f"SELECT id FROM {PURGED_TURNS.entries}")}
    turns = source.rows(f"SELECT {TURN_ID}, message_id FROM debate_turns")
    PURGED_TURNS.note(tx, {turn for turn, answer in turns if answer in purged} - known, shared=False)
