"""Bringing in a Council Hub database, with its archives."""
