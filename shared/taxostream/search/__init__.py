"""Searches for a routing tree that is better to classify through than the one given."""

METHODS = ("auto", "paper")
BUDGET = 420.0
"""Seconds."""
