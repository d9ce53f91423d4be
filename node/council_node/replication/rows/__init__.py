"""Copying a room's rows to another file, and keeping the copy current. Mirrors and transfers both do."""
