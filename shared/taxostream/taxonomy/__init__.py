"""The editors' taxonomy, and how labels name its categories."""

from taxostream.taxonomy.names import path_id
from taxostream.taxonomy.tree import Category, LabelError, Taxonomy

__all__ = ["Category", "LabelError", "Taxonomy", "path_id"]
