"""Reading users' pages and taxonomies as they really save them, and writing results."""

from taxostream.files.columns import Columns
from taxostream.files.pages import read_pages
from taxostream.files.problems import FileError, Problem
from taxostream.files.stream import Batch, read_batches

__all__ = ["Batch", "Columns", "FileError", "Problem", "read_batches", "read_pages"]
