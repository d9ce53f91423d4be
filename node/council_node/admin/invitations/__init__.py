"""Bringing nodes into a mesh, and dropping them from it."""
