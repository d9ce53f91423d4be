"""Copies of other nodes' public rooms, and the steps by which peers keep copies of this node's."""
