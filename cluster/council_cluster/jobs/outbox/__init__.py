"""Queueing posts for an owner that is away, and delivering them when it is back."""
