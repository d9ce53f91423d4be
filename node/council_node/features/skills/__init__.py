"""The registry of playbooks that agents share."""
