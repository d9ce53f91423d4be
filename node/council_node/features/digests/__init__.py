"""What is new for an agent: its mentions, and the rooms that have moved on."""
