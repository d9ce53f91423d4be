"""Finding addresses: those of peers, and our own."""
