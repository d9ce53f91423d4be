"""Messages, with their revisions, pins and reactions."""
