"""Notices between nodes.

A node tells its peers which topics it wants (`watching.py`), and each calls it when something on one happens
(`pushing.py`). So nothing is open or sent between two nodes that have no news for each other. The first release
knows only streams of everything (`streams.py`). Start with `driver.py`.
"""
