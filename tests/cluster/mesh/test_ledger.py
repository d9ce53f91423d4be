from datetime import timedelta

from council_cluster.mesh.invitations import ledger


async def test_an_invitation_is_remembered_for_a_week_after_it_expires(tmp_path, monkeypatch):
    invitations = ledger.Ledger(tmp_path)
    entry = await invitations.add(b"key", b"mesh", timedelta(hours=1), once=True, home=False)

    for days, states in (-1, ["open"]), (6.9, ["expired"]), (7, []):
        monkeypatch.setattr(ledger, "_now", lambda days=days: entry.expires_at + timedelta(days=days))
        assert [it.state(b"mesh") for it in invitations.entries] == states
