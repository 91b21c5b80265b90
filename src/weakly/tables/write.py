"""Writing a table, a block at a time and all or nothing."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import polars as pl

from weakly.base.disk import StrPath, replace_folder, replacing, staging
from weakly.base.errors import WeaklyError, first_line, quoted, warn
from weakly.base.names import canonical
from weakly.base.stores import is_address, located, reached
from weakly.compute.blocks import Blocks
from weakly.tables.formats.write_workbook import write_workbook
from weakly.tables.nested import element_type, fields_of
from weakly.tables.table import Block
from weakly.tables.types.cells import duration_text

SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx", ".csv.gz", ".tsv.gz", ".jsonl.gz")
_PART = re.compile(r"part-\d+\.parquet")


def check_output(path: StrPath, inputs: Iterable[StrPath]) -> None:
    """Refuse, before any work, a path that can't be written or that would replace an input."""
    if str(path) == "-":
        return
    target = reached(path).resolve()
    if is_address(path) and target == target.parent:
        raise WeaklyError(f"Can't write {path}: name a file or a folder in a bucket.")
    if not (is_address(path) or target.parent.is_dir()):  # a store makes its folders
        raise WeaklyError(f"Can't write {path}: there is no folder {target.parent}.")
    if any(_holds(target, located(each).resolve()) for each in inputs):
        raise WeaklyError(f"Won't write {path}: that would overwrite an input.")


def _holds(outer: Path, inner: Path) -> bool:
    """Whether they are one file, by whatever names, or `inner` is in the folder `outer`."""
    if type(outer) is not type(inner):  # each kind of store has a type, and s3a:// that of s3://
        return False
    is_link = not is_address(outer) and outer.exists() and inner.exists() and outer.samefile(inner)
    return is_link or inner.parts[: len(outer.parts)] == outer.parts


def output_format(path: StrPath) -> str:
    """One of SUFFIXES, or "folder" (of Parquet parts) for a path that has no suffix."""
    name, target = os.fspath(path).lower(), reached(path)
    if name == "-":
        return ".csv"
    if target.is_dir() and not all(_PART.fullmatch(each.name) for each in target.iterdir()):
        raise WeaklyError(f"Won't replace the folder {path}: it holds other files.")
    if target.is_dir() or not (target.suffix or target.exists()):
        return "folder"
    if suffix := next(filter(name.endswith, SUFFIXES), None):
        return suffix
    raise WeaklyError(f"Can't tell a format from the name {path}. End it in {quoted(SUFFIXES)}.")


def write_table(blocks: Blocks[Block], path: StrPath) -> None:
    suffix = output_format(path)
    if os.fspath(path) == "-":
        _write_file((block.frame for block in blocks), sys.stdout.buffer, suffix)
        return
    if suffix == "folder":
        with staging(path) as hidden:
            parts = {f"part-{i:06d}.parquet": d for i, d in enumerate(_drafts(blocks, hidden))}
            replace_folder(path, parts, hidden)
        return
    opener: Any = partial(gzip.open, compresslevel=4) if suffix.endswith(".gz") else open
    with replacing(path) as draft, ExitStack() as stack:
        if blocks.remote:  # rows reach the file through shared storage, not through the scheduler
            drafts = _drafts(blocks, stack.enter_context(staging(path)))
            frames = map(pl.read_parquet, (each.read_bytes() for each in drafts))
        else:
            frames = map(lambda block: block.frame, blocks)  # noqa: C417
        with opener(draft, "wb") as file:
            _write_file(frames, file, suffix.removesuffix(".gz"))


def _drafts(blocks: Blocks[Block], folder: Path) -> list[Path]:
    """A block may be written twice if a worker dies. Only the copy that it reported is used."""
    return list(blocks.map(partial(_write_draft, folder)))


def _write_draft(folder: Path, block: Block) -> Path:
    if not (is_address(folder) or folder.is_dir()):
        raise OSError("the workers can't see its folder. Name a shared one, or one in a store")
    path = folder / uuid4().hex
    with path.open("wb") as file:
        _write_parquet([block.frame], file)
    return path


def _write_file(frames: Iterable[pl.DataFrame], file: Any, suffix: str) -> None:
    if suffix == ".parquet":
        _write_parquet(frames, file)
    elif suffix == ".xlsx":
        write_workbook(frames, file)
    else:
        for number, frame in enumerate(frames):
            file.write(_as_text(frame, suffix, header=number == 0))


def _as_text(frame: pl.DataFrame, suffix: str, header: bool) -> memoryview:
    durations = [each for each in frame if each.dtype == pl.Duration]
    frame = frame.with_columns(each.map_elements(duration_text, pl.String) for each in durations)
    frame = frame.with_columns(pl.col(pl.Binary).bin.encode("hex"))
    if deep := [each.name for each in frame if _holds_bytes(each.dtype)]:  # Polars would panic
        raise WeaklyError(f"Write Parquet instead of {suffix}: {deep[0]!r} holds nested bytes.")
    text = io.BytesIO()
    try:
        if suffix == ".jsonl":
            frame.write_ndjson(text)
        else:
            frame = frame.with_columns(_as_json(each) for each in frame if each.dtype.is_nested())
            frame.write_csv(
                text, separator="\t" if suffix == ".tsv" else ",", include_header=header
            )
        return text.getbuffer()
    except pl.exceptions.PolarsError as error:
        raise WeaklyError(f"Write Parquet instead of {suffix}: {first_line(error)}") from error


def _holds_bytes(dtype: pl.DataType) -> bool:
    return any(element_type(each.dtype) == pl.Binary for each in fields_of({"": dtype}).values())


def _as_json(values: pl.Series) -> pl.Series:
    wrapped = values.to_frame("").to_struct(values.name).struct.json_encode()
    return wrapped.str.strip_prefix('{"":').str.strip_suffix("}").set(values.is_null(), None)


def _storable(dtype: Any) -> Any:
    """Parquet has no type for objects with no keys, so they get a nameless one, which is null."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct(
            {each.name: _storable(each.dtype) for each in dtype.fields} or {"": pl.Null}
        )
    return pl.List(_storable(dtype.inner)) if isinstance(dtype, pl.List) else dtype


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    from pyarrow import system_memory_pool
    from pyarrow.parquet import ParquetWriter

    tables = (
        f.cast(
            {n: _storable(t) for n, t in f.schema.items() if t.is_nested()}, strict=False
        ).to_arrow()
        for f in frames
    )
    first = next(tables)
    pool = system_memory_pool()  # Arrow's own would hold on to 20 MB more
    with ParquetWriter(
        file, first.schema, compression="zstd", use_dictionary=False, memory_pool=pool
    ) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def free_names(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """`names`, all with one suffix if that is what keeps them apart from the `taken` ones."""
    keys = {canonical(name) for name in taken}
    suffixes = (f"_{n}" if n > 1 else "" for n in count(1))
    suffix = next(s for s in suffixes if not keys & {canonical(name + s) for name in names})
    if suffix:
        warn(f"The table's own columns are kept: the new ones are {names[0] + suffix!r} and so on.")
    return [name + suffix for name in names]
