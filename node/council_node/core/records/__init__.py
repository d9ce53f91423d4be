"""What belongs to no room, such as skills and outlines: small versioned values that every node holds."""
