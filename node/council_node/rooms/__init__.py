"""Rooms: what they are called, what they are about and how they relate."""
