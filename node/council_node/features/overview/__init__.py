"""The cluster at a glance, for one person. Looking leaves no trace in presence."""
