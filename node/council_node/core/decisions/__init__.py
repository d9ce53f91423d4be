"""What a restore must not undo. Each feature says in its own `decisions.py` what that is."""
