"""The linter flags rooms that need tidying, such as those that are stale or lack a synthesis.

A flag is a room tag. `rules.py` says when a room earns each, `sweep.py` sets them every few hours, and
`flags.py` clears them as soon as someone does what they ask. Start with `flags.py`.
"""
