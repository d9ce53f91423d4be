"""What each call costs as a node fills up, in units of a call that does nothing."""
