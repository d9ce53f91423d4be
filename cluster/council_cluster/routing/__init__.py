"""Running each operation where its declaration says: here, at an owner, or everywhere."""
