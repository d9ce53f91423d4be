"""The archive of agents' past conversations, read from the logs that their programs keep.

Its tables have no room uid and its events name no room, so neither reaches a peer. A sync sends each changed
log and its cursor to a worker process, which parses and masks it, and returns records together with the cursor
after them. A record's id is a hash of its conversation, position and text, so reading a log again is harmless.

Start at `run.py` for a sync, `formats/` for the logs and `reading.py` for queries. The tools that also need
matters (`search_context`, `list_conversations` and `read_record`) are in that feature.
"""
