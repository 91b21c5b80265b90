"""The known positives and negatives of `weakly fit`, and their class's share."""

from dataclasses import dataclass
from functools import partial
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from weakly.base.errors import WeaklyError
from weakly.base.stores import is_address, located
from weakly.cli.label import LabelModelName, label_model_named
from weakly.cli.options import Reading, label_columns, option

if TYPE_CHECKING:
    from weakly.tables import Table

_option = partial(option, rich_help_panel="Known positives and negatives")
_BY_CLASS = " With several labels a row, CLASS=FILE for any class."


class Opened(NamedTuple):
    positives: Any  # this and `negatives` are as `fit` takes them
    negatives: Any
    files: list[Any]  # which no output may replace


@dataclass
class Lists:
    """With one label a row, the last of a repeated option counts."""

    positives: Annotated[
        list[str] | None,
        _option("A table of known positives, or of their ids." + _BY_CLASS, "FILE"),
    ] = None
    known: Annotated[
        str | None,
        _option(
            "The column that marks known positives. With several labels a row and no "
            "--pos-label, one of tags that may be incomplete.",
            "COLUMN",
        ),
    ] = None
    negatives: Annotated[
        list[str] | None,
        _option(
            "A table of known negatives or of their ids, or the column that marks them."
            + _BY_CLASS,
            "FILE",
        ),
    ] = None
    pos_label: Annotated[str | None, _option("The class of the known positives.", "CLASS")] = None
    prior: Annotated[
        float | None, _option("The share of positives in DATA, if known.", "SHARE")
    ] = None

    @property
    def are_given(self) -> bool:
        return any([*(self.positives or ()), self.known, *(self.negatives or ())])

    @property
    def read_stdin(self) -> bool:
        given = [*(self.positives or ()), *(self.negatives or ())]
        return any(each == "-" or each.endswith("=-") for each in given)

    def of_one_class(self, table: "Table", reading: Reading) -> Opened:
        positives, negatives = (each and each[-1] for each in (self.positives, self.negatives))
        if positives and self.known:
            raise WeaklyError("Pass --positives or --known, not both.")
        listed = reading.open(positives, table.columns) if positives else self.known
        others = _column_or_table(negatives, table, reading) if negatives else None
        return Opened(listed, others, [*filter(None, [positives]), *_files(listed, others)])

    def by_class(self, table: "Table", reading: Reading) -> Opened:
        """With several labels a row: a list for any class, or else columns of tags."""
        if self.pos_label and not self.are_given and self.prior is None:
            raise WeaklyError(
                "With several labels a row, --pos-label names the class of --positives, --known, "
                "--negatives or --prior. Pass one of those too."
            )
        if self.known and not self.pos_label and self.positives:
            raise WeaklyError(
                "Pass --positives or a column of tags, not both. If --known marks one class, "
                "name it with --pos-label."
            )
        positives = self._opened("--positives", self.positives, table, reading)
        negatives = self._opened("--negatives", self.negatives, table, reading)
        if self.known and self.pos_label:
            positives = _keyed([*positives.items(), (self.pos_label, self.known)], "--known")
        files = _files(*positives.values(), *negatives.values())
        known = label_columns(self.known, table, is_multilabel=True)
        return Opened(
            positives.get(None, positives) or known, negatives.get(None, negatives) or None, files
        )

    def _opened(
        self, flag: str, values: list[str] | None, table: "Table", reading: Reading
    ) -> dict[Any, Any]:
        """By class. Columns of tags, which are for all classes, have the key None."""
        from weakly.tables import matching

        def is_column(name: str) -> bool:
            return bool(matching(name, table.columns))

        pairs: list[tuple[Any, str]] = []
        for value in values or ():
            name, _, source = value.partition("=")
            # A path may hold `=` too, as in a folder of partitions.
            is_pair = not is_address(located(value)) and name and source
            if is_pair and not (Path(value).exists() or glob(value) or is_column(value)):  # noqa: PTH207
                pairs.append((name, source))
            elif self.pos_label:
                pairs.append((self.pos_label, value))
            elif values == [value] and (is_column(value) or all(map(is_column, value.split(",")))):
                return {None: label_columns(value, table, is_multilabel=True)}
            else:
                raise WeaklyError(
                    f"With several labels a row, say which class {value} is of: "
                    f"{flag} CLASS={value}, or --pos-label CLASS."
                )
        return {
            n: _column_or_table(each, table, reading) for n, each in _keyed(pairs, flag).items()
        }

    def shares(self, balance: list[str] | None) -> dict[Any, float] | None:
        """With several labels a row, those of --class-balance and --prior."""
        pairs = [*(label_model_named(LabelModelName.default, balance).class_balance or {}).items()]
        if self.prior is not None:
            if not self.pos_label:
                raise WeaklyError(
                    "With several labels a row, say which class --prior is of: --pos-label CLASS, "
                    f"or --class-balance CLASS={self.prior}."
                )
            pairs.append((self.pos_label, self.prior))
        return _keyed(pairs, "--class-balance or --prior") or None


def _keyed(pairs: list[tuple[Any, Any]], flag: str) -> dict[Any, Any]:
    """By class, which is a number if all are."""
    from weakly.base.names import canonical
    from weakly.dataset.labels.classes import typed_classes

    typed, found = {canonical(n): n for n in typed_classes([name for name, _ in pairs])}, {}
    for name, value in pairs:
        if (key := typed[canonical(name)]) in found:
            raise WeaklyError(f"{flag}: class {name!r} is given twice.")
        found[key] = value
    return found


def _column_or_table(name: str, table: "Table", reading: Reading) -> Any:
    from weakly.tables import matching

    return name if matching(name, table.columns) else reading.open(name, table.columns)


def _files(*sources: Any) -> list[Any]:
    return [file for each in sources for file in getattr(each, "files", ())]
