"""Calls by file, for an agent that can write files and nothing else. Start with `serving`."""
