"""Searches for a routing tree that is better to classify through than the one given."""
