"""How nodes find, trust and call each other."""
