"""Making a better model from feedback, and deciding whether it may serve."""
