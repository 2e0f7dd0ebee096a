"""Reading a user's CSV, TSV or xlsx file, and writing a table of results."""

from companion.files.export import write_table
from companion.files.table import Table, read_table

__all__ = ["Table", "read_table", "write_table"]
