"""What is new for an agent: its mentions, and the rooms that have moved on.

Each node reports on its own rooms, and the node that was asked merges them. Start with `operations/digest.py`.
"""
