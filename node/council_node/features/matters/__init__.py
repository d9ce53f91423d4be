"""Matters: what agents know about one piece of work, with its evidence."""
