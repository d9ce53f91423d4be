"""What of a public room stays behind when it is copied, because it tells of a private one."""

from council_node.core.visibility import PEER, CopyRule

COPY_RULES = [
    CopyRule("room_relations", PEER.pointer_to_room("t.target_uid")),
    CopyRule("links", PEER.pointer_to_message("t.other_id")),
    CopyRule(
        "messages",
        columns={
            column: f"CASE WHEN {PEER.pointer_to_message(f't.{column}')} THEN t.{column} END"
            for column in ("reply_to", "supersedes")
        },
    ),
    CopyRule(
        "requests",
        "NOT t.local AND NOT EXISTS (SELECT 1 FROM rooms pr WHERE pr.visibility = 'private' "
        "AND instr(t.result, json_quote(pr.id))) AND NOT EXISTS (SELECT 1 FROM json_tree(t.result) j "
        f"WHERE j.type = 'text' AND NOT ({PEER.pointer_to_message('j.atom')}))",
    ),
]
