"""One file, of any format, as parts that can each be read alone."""

import codecs
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from io import StringIO
from itertools import islice

from weakly.base import limits
from weakly.base.disk import decode
from weakly.base.errors import WeaklyError
from weakly.tables.formats import json_text
from weakly.tables.formats.delimited import read_delimited, whole_rows
from weakly.tables.formats.dialect import find_layout
from weakly.tables.formats.parquet import parquet_parts
from weakly.tables.formats.ranges import FileBytes, Range, cut, whole_lines
from weakly.tables.formats.workbook import read_workbook
from weakly.tables.parts import Cells, File, Part
from weakly.tables.table import ReadOptions

BLOCK_ROWS = 100_000
LARGE_BYTES = 32 * 2**20  # files beyond this, alone or together, are read a block at a time
_HEAD_BYTES = 2**20  # by which a text file's layout is judged
_PARQUET, _ZIP = b"PAR1", b"PK\x03\x04"
_OTHER_FORMATS = {
    (b"\xd0\xcf\x11\xe0",): "an old or encrypted Excel file. Save it as xlsx or CSV",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "compressed, and not by gzip. Unpack it",
    (b"ARROW1",): "a Feather file. Save it as Parquet",
    (b"%PDF-",): "a PDF file",
}

Parser = Callable[[str, int], Cells]  # of whole rows, given the number of lines before them


def parts_of(wanted: Collection[str], options: ReadOptions, file: File) -> list[Part]:
    with file.reading():
        source = FileBytes.of(file.path)
        head = source.head(_HEAD_BYTES)
        for signatures, what in _OTHER_FORMATS.items():
            if head.startswith(signatures):
                raise WeaklyError(f"it is {what}.")
        if head.startswith(_PARQUET):
            data = _unpacked(source) if source.is_packed else file.path
            return parquet_parts(file, data, wanted, BLOCK_ROWS, drop_empty=not file.partition)
        if head.startswith(_ZIP):
            return [Part(file, partial(_workbook, source, wanted, options), file.size)]
        size = _size_up_to(source, LARGE_BYTES + 1) if source.is_packed else file.size
        if size <= LARGE_BYTES:
            return [Part(file, partial(_small_text, source, wanted, options), size)]
        return _large_text(file, source, head, wanted, options)


def _size_up_to(source: FileBytes, most: int) -> int:
    with source.open() as stream:
        return stream.seek(most)


def _unpacked(source: FileBytes) -> bytes:
    if source.is_packed:  # measure before keeping, so that a refusal costs no memory
        limits.check("unpacked bytes", _size_up_to(source, limits.LIMITS["unpacked bytes"] + 1))
    return source.head(-1)


def _workbook(source: FileBytes, wanted: Collection[str], options: ReadOptions) -> Cells:
    return read_workbook(_unpacked(source), wanted, options.worksheet, options.columns)


def _check_is_text(head: str) -> None:
    if head[:1000].count("\0") > len(head[:1000]) / 100:
        raise WeaklyError("it is not text, or is UTF-16 with no byte-order mark (--encoding).")


def _small_text(source: FileBytes, wanted: Collection[str], options: ReadOptions) -> Cells:
    text, encoding = decode(source.head(-1), options.encoding)
    _check_is_text(head := text[:_HEAD_BYTES])
    if json_text.is_array(head):
        cells = json_text.read_array(text, 0)
    elif json_text.is_lines(head):
        cells = json_text.read_lines(text, 0)
    else:
        layout = find_layout(head, lambda: [text], wanted, options)
        start = sum(map(len, islice(StringIO(head, newline=""), layout.header_line)))
        cells = read_delimited(layout, text[start:], layout.header_line)
    if options.encoding or encoding.startswith("utf"):
        return cells
    remark = f"is not UTF-8, and was read as {encoding}. If wrongly: --encoding."
    return replace(cells, remarks=[remark])


def _large_text(
    file: File, source: FileBytes, head: bytes, wanted: Collection[str], options: ReadOptions
) -> list[Part]:
    encoding = options.encoding or "utf-8"
    if not '"\n'.encode(encoding).endswith(b'"\n'):  # rows are found in the bytes
        raise WeaklyError(f"a file this large can't be {encoding}. Save it as UTF-8.")
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    text = codecs.getincrementaldecoder(encoding)().decode(head[start:])

    def lines() -> Iterator[str]:
        return (block.decode(encoding) for _, block in cut(source, whole_lines, start))

    def part(rows: Range, parse: Parser) -> Part:
        return Part(file, partial(_range, source, rows, encoding, parse), rows.size)

    _check_is_text(text)
    if json_text.is_array(text):
        ranges = [each for each, _ in cut(source, json_text.whole_objects, start)]
        return [
            part(r, partial(json_text.read_array, opens=r == ranges[0], closes=r == ranges[-1]))
            for r in ranges
        ]
    parse: Parser
    if json_text.is_lines(text):
        parse, blocks = json_text.read_lines, cut(source, whole_lines, start)
    else:
        layout = find_layout(text, lines, wanted, options)
        body = start + sum(map(len, head[start:].splitlines(True)[: layout.header_line]))
        parse = partial(read_delimited, layout)
        blocks = cut(source, partial(whole_rows, layout.dialect), body, layout.header_line)
    ranges = [each for each, _ in blocks] or [Range(0, 0, 0)]
    return [part(each, parse) for each in ranges]


def _range(source: FileBytes, rows: Range, encoding: str, parse: Parser) -> Cells:
    return parse(source.read(rows.start, rows.size).decode(encoding), rows.lines_before)
