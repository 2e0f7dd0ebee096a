"""Reading a user's text or xlsx file, and writing a table of results."""

from companion.files.estimates import Estimates
from companion.files.export import write_table
from companion.files.table import Table, read_table

__all__ = ["Estimates", "Table", "read_table", "write_table"]
