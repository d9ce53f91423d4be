"""Sessions: the running conversations of one agent, such as `codex/auth-fix`.

A session is stored at the node that it calls (`table.py`), which finds or opens it for each call (`registry.py`:
start there). That node tells the mesh which of its sessions are live (`rosters.py`). A room's owner notes the
sessions that have something in the room (`members.py`), and when one is on no roster any more, it has the
features let go of what that session held (`upkeep.py`). Nodes need agree on nothing.
"""
