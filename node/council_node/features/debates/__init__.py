"""Chaired debates: a room with rounds, kept by its owner."""
