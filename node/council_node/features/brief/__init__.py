"""The briefing: what an agent needs to know when it comes back, picked from stored facts.

It has a fixed list of parts. Any feature adds entries to one by listing a `Source` (`sources.py`: start there).
Each node takes the first few entries of every source, and the node that was asked merges them. This package has the
sources for decisions and for changed rooms, and `visits.py` knows when the agent was last here.
"""
