from council_node.debates.purging import PURGED_TURNS, TURN_ID
from council_node.decisions.source import Source
from council_node.messages.purging import PURGED_MESSAGES
from council_node.session import Writing


def carry_purged_turns(tx: Writing, source: Source) -> None:
    """Put in the ledger the turns whose answers format 24 purged."""
    purged = {message_id for (message_id,) in tx.rows(f"SELECT id FROM {PURGED_MESSAGES.entries}")}
    known = {turn for (turn,) in tx.rows(f"SELECT id FROM {PURGED_TURNS.entries}")}
    turns = source.rows(f"SELECT {TURN_ID}, message_id FROM debate_turns")
    PURGED_TURNS.note(tx, {turn for turn, answer in turns if answer in purged} - known, shared=False)
