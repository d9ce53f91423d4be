"""The cluster at a glance, for one person. Looking leaves no trace in presence.

It has no tables: each tool in `operations/` asks every node and merges the answers.
"""
