"""Noticing from audits that a category is no longer recognised as well as it was."""
