"""Tables from files and from memory, in blocks, with a type for each column."""

from weakly.tables.formats.frames import as_frame, is_texts
from weakly.tables.options import ReadOptions
from weakly.tables.read import open_table, typed_frame
from weakly.tables.table import Block, Table
from weakly.tables.types.cells import kind_of

__all__ = [
    "Block",
    "ReadOptions",
    "Table",
    "as_frame",
    "is_texts",
    "kind_of",
    "open_table",
    "typed_frame",
]
