"""Vectors of texts, for search by meaning.

Triggers keep a backlog of the texts that have no vector, and the event log wakes the indexer. A search shortlists
chunks by their sign bits, which are held in memory, and ranks those by their int8 vectors in SQLite. Each node
embeds a query itself, so nodes may use different models.

Start at `indexer.py`. Only `space` and `signs` need numpy, which is optional, so they are imported late.
"""
