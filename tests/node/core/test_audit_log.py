from council_node.app import open_node
from council_node.core.audit import table as audit
from council_node.core.caller import OPERATOR


async def test_routine_changes_do_not_push_out_the_other_entries(tmp_path, monkeypatch):
    monkeypatch.setattr(audit, "KEPT", 5)
    monkeypatch.setattr(audit, "TRIM_EVERY", 10)

    def flood(tx):
        audit.record(tx, "add_key", "ada")
        for number in range(49):
            audit.record_change(tx, str(number), "topic")
        return [subject for (subject,) in tx.rows("SELECT subject FROM audit ORDER BY seq")]

    node = await open_node(tmp_path, "solo")
    try:
        assert await node.write(OPERATOR, flood) == ["ada", "44", "45", "46", "47", "48"]
    finally:
        await node.close()
