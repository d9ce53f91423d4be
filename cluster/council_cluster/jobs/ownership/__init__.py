"""Changing which node owns a room: the parts that need the mesh."""
