"""The files of a piece of work."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from weakly.base.errors import WeaklyError
from weakly.base.stores import is_address
from weakly.tables import Table, check_output
from weakly.tables.folders import would_join


@dataclass(frozen=True)
class Files:
    """All but the rules are named after the table, and lie beside the rules."""

    rules: Path
    labels: Path
    sample: Path
    notes: Path
    model: Path
    predictions: Path
    report: Path

    @classmethod
    def of(cls, table: Table, rules: Path | None, inputs: list[Path]) -> Self:
        data = Path(table.name).expanduser()
        is_glob = set(table.name) & set("*?[")
        if not (data.is_file() or data.is_dir() or is_glob or is_address(table.name)):
            raise WeaklyError("The workbench needs a table on disk, which it can read again.")
        if rules and rules.suffix.lower() == ".py":
            raise WeaklyError("The workbench edits rules in TOML, and runs no Python file.")
        if not (rules or data.exists()):
            what = "a glob" if is_glob else "an address"
            raise WeaklyError(f"With {what}, name the rules file: --rules FILE. It may be new.")
        named_after = rules if rules and not data.exists() else data
        stem = Path(named_after.absolute().name.removesuffix(".gz")).stem
        rules = rules or data.parent / f"{stem}.rules.toml"
        endings = "labels.csv sample.csv workbench.json weakly predictions.csv report.html"
        files = cls(rules, *(rules.with_name(f"{stem}.{end}") for end in endings.split()))
        for path in vars(files).values():
            check_output(path, [*table.files, *inputs])
            if would_join(path, table.name):
                raise WeaklyError(f"{path} would become part of {data}. Put --rules elsewhere.")
        return files

    @property
    def results(self) -> list[Path]:
        return [self.model, self.predictions, self.report]


def stamps(paths: Iterable[Path]) -> list[list[int] | None]:
    """What changes when one of these files does."""
    found = (path.stat() if path.exists() else None for path in paths)
    return [each and [each.st_size, each.st_mtime_ns] for each in found]
