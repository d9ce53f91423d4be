"""Every way into or out of a node, and the one place where a node is wired together."""
