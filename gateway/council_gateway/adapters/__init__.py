"""Outside systems that a node or a command calls: Slack, embedding models and agent programs."""
