"""Posts that wait on the node where they were made, until their room's owner is back."""
