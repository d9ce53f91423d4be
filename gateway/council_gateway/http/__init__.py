"""The HTTP listener, and what happens to a request before any route sees it.

Start at `gate`, which turns a request into a `Caller` by its bearer key, by a session cookie that stands
for one (`sessions`), or by the local user who opened the connection (`peer_user`).
"""
