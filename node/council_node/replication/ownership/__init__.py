"""Changing which node owns a room."""
