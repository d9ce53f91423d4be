"""Noticing that two data folders take turns as one node.

Each start is a run, with a random id. A folder lists the runs that it has made, and each peer keeps the
last that it was told of. A folder that was moved, or whose node crashed, has that run on its list. One that does
not is a copy, or has been copied. `table.py` has the rule, and the cluster's `CopiedFolders` acts on it.
Before any turn is taken, `origin.py` tells a copy by its files.
"""
