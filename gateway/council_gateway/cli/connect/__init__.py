"""`council connect`: sets agent programs up to use the hub, and undoes it."""
