"""`council debate` and `council connector`: agents on this machine, taking turns in a debate.

Start with `seat`, which is one agent's loop. `hosting` runs several seats, and `connecting` runs one.
"""
