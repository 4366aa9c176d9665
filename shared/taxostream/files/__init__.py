"""Reading users' pages and taxonomies as they really save them, and writing results."""

from taxostream.files.checking import check
from taxostream.files.columns import Columns
from taxostream.files.pages import read_pages
from taxostream.files.problems import FileError, Problem
from taxostream.files.results import CSV_HEADER, format_csv
from taxostream.files.stream import Batch, read_batches
from taxostream.files.taxonomies import (
    TaxonomyFile,
    format_taxonomy,
    read_taxonomy,
    read_taxonomy_file,
)

__all__ = [
    "CSV_HEADER",
    "Batch",
    "Columns",
    "FileError",
    "Problem",
    "TaxonomyFile",
    "check",
    "format_csv",
    "format_taxonomy",
    "read_batches",
    "read_pages",
    "read_taxonomy",
    "read_taxonomy_file",
]
