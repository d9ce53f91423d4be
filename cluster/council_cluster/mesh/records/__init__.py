"""Spreading records to every node."""
