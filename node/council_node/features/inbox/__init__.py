"""What waits for an agent on any node, and the guard that keeps agents from waking each other for ever."""
