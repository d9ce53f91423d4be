"""The one node that decides between a repository's claims in public rooms of different nodes.

A record names it (`election.py`). Claims stay rows of their rooms, and the arbiter keeps only reservations: its
notes of them (`reservations.py`). Before each verdict it asks the live nodes what they hold (`judging.py`: start
there), so a lost release, a moved room or a restored backup needs no message of its own. The notes count for the
nodes that do not answer, and for claims that it has just allowed. `upkeep.py` keeps them fresh in between.
"""
