"""What is added to a program's files: its server entry, its hooks and its rules."""
