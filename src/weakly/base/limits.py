"""Sizes far above anything real. Larger input is refused before it can exhaust the machine."""

from weakly.base.errors import WeaklyError

LIMITS = {
    "unpacked bytes": 2**30,  # of a model file, a workbook, or Parquet inside gzip
    "bytes in a row": 2**26,
    "cells in a worksheet": 50_000_000,
    "bytes in a rules file": 2**24,
    "bytes of JSON in a model file": 2**26,
    "rules": 20_000,
    "classes": 10_000,
    "cases in a rule": 1_000,
    "keywords in a rule": 50_000,
    "characters in a pattern": 20_000,
    "characters in a condition": 200_000,
    "operators in a condition": 500,
    "levels of nesting": 50,
}


def check(what: str, size: int) -> None:
    if size > LIMITS[what]:
        raise WeaklyError(f"too many {what}: the limit is {LIMITS[what]:,}.")
