"""Tables from files and from memory, in blocks, with a type for each column."""

from weakly.tables.formats.frames import as_frame
from weakly.tables.nested import matching
from weakly.tables.read import open_table, typed_frame
from weakly.tables.table import Block, Reader, ReadOptions, Table, by_position, detached
from weakly.tables.types.cells import kind_of
from weakly.tables.types.view import View
from weakly.tables.write import check_output, free_names, write_table
