"""The archive of agents' past conversations."""
