"""Following the live peers' public events, and being followed."""
