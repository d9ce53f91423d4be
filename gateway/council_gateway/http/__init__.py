"""The HTTP listener: MCP, REST and health, behind one gate."""
