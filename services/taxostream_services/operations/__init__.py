"""What an operator, editor or labeller can do, as plain functions for any front end."""
