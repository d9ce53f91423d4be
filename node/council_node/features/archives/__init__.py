"""Archives: snapshots of rooms, which outlive them."""
