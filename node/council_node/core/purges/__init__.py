"""What was erased for good, by id, so that no copy of it is ever served or kept."""
