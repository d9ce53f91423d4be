"""Huddles: rooms with named seats, each with a key of its own."""
