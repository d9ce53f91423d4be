"""The mechanisms that features are built from. The core names no feature.

Start with `operation.py`, which says how a tool or a step is declared. Its handler is given a transaction
(`transaction.py`) or a `Context`, and takes the conditions of its queries from `visibility.py`. A feature hands
a node its hooks, services and jobs in a `Feature`, and `node.py` puts those together.
"""
