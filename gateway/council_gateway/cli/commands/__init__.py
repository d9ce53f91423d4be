"""Each module here has a Typer named `app`, whose commands become `council`'s.

They are all imported for `--help`, so each imports what is slow (settings, the client, the server)
inside its commands.
"""
