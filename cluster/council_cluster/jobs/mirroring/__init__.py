"""Keeping copies of public rooms on other nodes: who holds them, and how they follow their owner."""
