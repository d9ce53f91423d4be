"""The Model Context Protocol, on the official SDK: JSON replies and no sessions."""
