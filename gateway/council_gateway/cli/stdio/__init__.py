"""`council stdio`: MCP on stdin and stdout, relayed to a node. It imports nothing of the server."""
