"""Who is about, and whether they would hear a post."""
