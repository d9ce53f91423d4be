"""What a room keeps of its Slack channel. The bridge itself is in the gateway."""
