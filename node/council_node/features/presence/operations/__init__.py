"""The tools and steps that tell who is here. Start with `listing.py`."""
