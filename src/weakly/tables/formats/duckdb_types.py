"""DuckDB's types that Arrow or Python would refuse or garble, as plain ones."""

from typing import Any

import polars as pl

_AS_TEXT = {"bit", "geometry", "variant", "union"}
_LONG_NUMBERS = {"hugeint", "uhugeint", "bignum"}  # which may have more than 38 digits
_DATES = {"date", "timestamp", "timestamp_s", "timestamp_ms", "timestamp with time zone"}
_NUMBERS = {"float", "double", "decimal"} | {
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
}


def plain_columns(relation: Any) -> Any:
    """The same rows. Columns go by their places, as DuckDB takes `a` and `A` for one name."""
    columns = (f"{_plain(f'#{j}', dtype, 0)} AS c{j}" for j, dtype in enumerate(relation.types, 1))
    return relation.project(", ".join(columns))


def restored(frame: pl.DataFrame, relation: Any) -> pl.DataFrame:
    """A block of `plain_columns` under its names, with long numbers as numbers if they fit."""
    columns = {}
    for name, dtype, cells in zip(relation.columns, relation.types, frame, strict=True):
        fits = dtype.id in _LONG_NUMBERS and not cells.str.contains(r"\d{39}").any()
        columns[name] = cells.cast(pl.Decimal(38, 0)) if fits else cells
    return pl.DataFrame(columns)


def _plain(value: str, dtype: Any, depth: int) -> str:
    """SQL for `value`, which lies `depth` deep in lists, maps and structs."""
    kind = dtype.id
    if kind == "union" and all(member.id in _NUMBERS for _, member in dtype.children[1:]):
        return f"{value}::VARCHAR::DOUBLE"
    if depth and kind == "hugeint":  # most often a sum
        return value
    if kind in _AS_TEXT | _LONG_NUMBERS or (depth and kind == "interval"):
        return f"{value}::VARCHAR"
    if kind in _DATES:
        return _within_years(value, dtype)
    if kind == "time with time zone":
        return f"{value}::TIME - to_seconds(date_part('timezone', {value}))"
    if kind == "time":
        return f"if({value} = '24:00:00', '23:59:59.999999', {value})"
    if kind in ("list", "array"):
        return _plain_items(value, dtype.children[0][1], depth)
    if kind == "map":
        keys, values = (
            _plain_items(f"map_{part}s({value})", each, depth) for part, each in dtype.children
        )
        return f"map({keys}, {values})"
    if kind in ("struct", "tuple"):
        return _plain_fields(value, dtype.children, depth) if dtype.children else f"{value}::TEXT"
    return value


def _within_years(value: str, dtype: Any) -> str:
    """Python knows the years 1 to 9999. Dates beyond, such as infinity, become its ends."""
    zone = " 00:00:00+00" * dtype.id.endswith("zone")
    first, last, beyond = (
        f"'{day}{zone}'::{dtype}" for day in ("0001-01-01", "9999-12-31", "10000-01-01")
    )
    return f"if({value} >= {beyond}, {last}, if({value} < {first}, {first}, {value}))"


def _plain_items(items: str, dtype: Any, depth: int) -> str:
    item = f"item{depth}"
    plain = _plain(item, dtype, depth + 1)
    return items if plain == item else f"list_transform({items}, lambda {item}: {plain})"


def _plain_fields(value: str, children: list[tuple[str, Any]], depth: int) -> str:
    fields, is_changed = [], False
    for j, (name, dtype) in enumerate(children, 1):
        field = f"struct_extract_at({value}, {j})"
        plain, key = _plain(field, dtype, depth + 1), name.replace("'", "''") or f"element{j}"
        fields.append(f"'{key}': {plain}")
        is_changed |= plain != field
    return f"if({value} IS NULL, NULL, {{{', '.join(fields)}}})" if is_changed else value
