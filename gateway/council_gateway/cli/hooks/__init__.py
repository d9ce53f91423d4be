"""`council hook`: tells an agent, through its program's hooks, that messages wait.

It runs at every turn, so it imports the standard library only, and `council` starts it before typer.
It never starts a node, and never marks anything as read.
"""
