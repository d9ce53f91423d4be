"""`council debate` and `council connector`: agents on this machine, taking turns in a debate."""
