"""What every call passes through, whichever protocol brought it. Start at `Hub.call` in `hub`.

It checks the caller's key, rate and access, turns loosely typed arguments into the tool's model (`coercion`),
and hands the call to the router.
"""
