"""`council doctor`: examines a node, running or stopped, and changes nothing."""
