"""Findings as people read them: in words, in plots and as HTML pages."""
