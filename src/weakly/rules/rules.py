"""A named set of rules, and how it votes on a table."""

import runpy
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly import limits, notebook
from weakly.disk import StrPath, decode
from weakly.errors import WeaklyError, first_line, nearest, quoted
from weakly.names import UNKNOWN
from weakly.rules import coded, voters
from weakly.rules.classes import checked_classes, checked_descriptions, named_classes
from weakly.rules.definition import KINDS, Rule, as_rule
from weakly.rules.searches import Keywords, Pattern, Search, shortlists
from weakly.rules.voters import COMMON_KEYS, LABEL_KEYS, Voter, check_keys
from weakly.tables import Block, Table, kind_of, open_table
from weakly.tables.view import View
from weakly.votes import Votes
from weakly.votes.stacking import stack
from weakly.words import normalized

_DECLARED: dict[str, Any] = {
    "keywords": Keywords,
    "pattern": Pattern,
    "cases": voters.Cases,
    "when": voters.When,
    "votes_in": voters.VotesIn,
}
_CELLS_AT_ONCE = 20_000_000  # rows × rules, which bounds memory


class Rules:
    """Named rules, each of which votes on a row or abstains.

    `rules` holds results of `weakly.rule`, dicts with the keys of a [[rule]] table, Polars
    expressions, functions of a row, or Snorkel's labeling functions. `column` is what keywords and
    patterns search. `otherwise` is the class of rows that no rule covers.
    """

    def __init__(
        self,
        rules: Iterable[Any] = (),
        classes: Sequence[Any] | None = None,
        *,
        column: str | None = None,
        otherwise: Any = None,
        descriptions: Mapping[Any, str | Sequence[str]] | None = None,
    ) -> None:
        self.definitions = [as_rule(each) for each in rules]
        described = {} if descriptions is None else descriptions
        if not isinstance(described, Mapping):
            raise WeaklyError('`descriptions` maps each class to text, as in spam = "Adverts".')
        if not self.definitions and not described:
            raise WeaklyError(
                "There are no rules or descriptions. In a TOML file, each rule starts with "
                "[[rule]], and descriptions with [descriptions]."
            )
        limits.check("rules", len(self.definitions))
        self.names = _names(self.definitions)
        if classes is None:
            classes = named_classes(self.definitions, described, otherwise)
        self.classes = checked_classes(classes)
        with _blaming("`descriptions`"):
            self.descriptions = checked_descriptions(described, self.classes)
        self.embedder: Any = None
        self.column, self.otherwise = column, otherwise
        if otherwise is not None:
            with _blaming("`otherwise`"):
                self.otherwise = self.classes[voters.class_code(otherwise, self.classes)]
        self.voters: dict[str, Voter] = {}
        for each in self.definitions:
            with _blaming(f"Rule {each.name!r}"):
                self.voters[each.name] = self._voter(each)

    @classmethod
    def from_toml(cls, path: StrPath) -> Self:
        with _blaming(str(path)):
            try:
                limits.check("bytes in a rules file", Path(path).stat().st_size)
                document = tomllib.loads(decode(Path(path).read_bytes())[0])
            except OSError as error:
                raise WeaklyError(f"{error.strerror}.") from error
            except RecursionError:
                raise WeaklyError("it is nested too deeply.") from None
            except ValueError as error:
                hint = " Put patterns in single quotes." if "'\\'" in str(error) else ""
                raise WeaklyError(f"it is not valid TOML: {error}.{hint}") from None
            return cls.from_document(document)

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Self:
        check_keys(document, ("classes", "column", "otherwise", "descriptions", "rule"))
        tables = document.get("rule", [])
        if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
            raise WeaklyError("each rule starts with [[rule]], in double brackets.")
        shared = {key: document.get(key) for key in ("column", "otherwise", "descriptions")}
        return cls(tables, document.get("classes"), **shared)

    def to_document(self) -> dict[str, Any] | None:
        """As a TOML file would hold them, or None if some are written in Python."""
        if any(each.code is not None for each in self.definitions):
            return None
        shared = {"classes": self.classes, "column": self.column, "otherwise": self.otherwise}
        described = {"descriptions": self.descriptions} if self.descriptions else {}
        return shared | described | {"rule": [dict(each.keys) for each in self.definitions]}

    @property
    def needs_embeddings(self) -> bool:
        return bool(self.descriptions)

    def using(self, embedder: Any) -> Self:
        """The same rules, with this embedder in place of the default for `similar_to`."""
        other = copy(self)
        other.embedder = embedder
        return other

    def __len__(self) -> int:
        return len(self.names)

    def _repr_html_(self) -> str:
        definitions = {
            rule.name: [f"{key} = {value!r}" for key, value in rule.keys.items() if key != "name"]
            + ["written in Python"] * (rule.code is not None)
            for rule in self.definitions
        }
        return notebook.of_rules(self.classes, definitions)

    def __repr__(self) -> str:
        return f"Rules([{quoted(self.names)}], classes={self.classes})"

    def __sklearn_clone__(self) -> Self:
        return self  # nothing in it changes

    def apply(self, table: Any) -> Votes:
        """The rules' votes on a pandas, Polars or Arrow table, or on a file."""
        if not self.definitions:
            raise WeaklyError("There are only descriptions, which cast no votes. Fit a classifier.")
        table = open_table(table, self.columns)
        return stack(list(table.blocks.map(self.reader(table))))

    @property
    def columns(self) -> dict[str, str]:
        return voters.merged([voter.columns or {} for voter in self.voters.values()])

    @property
    def strings(self) -> set[str]:
        return {text for voter in self.voters.values() for text in voter.strings}

    @property
    def vote_columns(self) -> list[str]:
        return [v.column for v in self.voters.values() if isinstance(v, voters.VotesIn)]

    def _view(self, table: Table) -> View:
        wanted, checked = self.columns, set[str]()
        for name, voter in self.voters.items():
            with _blaming(f"Rule {name!r}"):
                for column in set(voter.columns or ()) - checked:
                    checked.add(column)
                    table.view({column: wanted[column]})
        if any(voter.columns is None for voter in self.voters.values()):
            wanted = {name.strip() or name: "lenient" for name in table.columns} | wanted
        return table.view(wanted, self.strings)

    def reader(self, table: Table) -> Callable[[Block], Votes]:
        """Gives the votes on any block of `table`."""
        return partial(self._vote_on, self._view(table), len(table.blocks) > 1)

    def _vote_on(self, view: View, is_part: bool, block: Block) -> Votes:
        frame = pl.DataFrame(
            [_comparable(each) for each in view(block.frame)] or None, height=block.frame.height
        )
        whole = [name for name, voter in self.voters.items() if not voter.row_by_row]
        if is_part:
            for name in whole:
                with _blaming(f"Rule {name!r}"):
                    _check_row_by_row(self.voters[name], frame, block.start)
        step = max(frame.height if whole else _CELLS_AT_ONCE // len(self), 1)
        said = [(j, code) for j, voter in enumerate(self.voters.values()) for code in voter.says]
        expected = {r.name: r.keys["precision"] for r in self.definitions if "precision" in r.keys}
        hints = {"precision": expected, "otherwise": self.otherwise}
        pieces = (
            self._codes(frame.slice(start, step), block.start + start)
            for start in range(0, max(frame.height, 1), step)
        )
        return stack([Votes.from_codes(c, self.names, self.classes, said, **hints) for c in pieces])

    def _codes(self, frame: pl.DataFrame, first_row: int) -> NDArray:
        """Rows × rules. All that can be an expression runs in one parallel pass."""
        voting = dict(enumerate(self.voters.values()))
        lists = shortlists({j: v for j, v in voting.items() if isinstance(v, Search)}, frame)
        results: dict[int, Any] = {}
        for j, voter in voting.items():
            with _blaming(f"Rule {self.names[j]!r}"):
                results[j] = (
                    voter.hits(lists[j], first_row)
                    if isinstance(voter, Search)
                    else voter.vote(frame, first_row)
                )
        results |= self._evaluated(
            {j: r for j, r in results.items() if isinstance(r, pl.Expr)}, frame
        )
        codes = np.full((frame.height, len(self)), UNKNOWN, np.int16, order="F")
        for j, result in results.items():
            if j in lists:
                codes[result, j] = voting[j].says[0]
            else:
                codes[:, j] = result
        return codes

    def _evaluated(
        self, expressions: dict[int, pl.Expr], frame: pl.DataFrame
    ) -> dict[int, NDArray]:
        try:
            lists = frame.select(each.implode().alias(str(j)) for j, each in expressions.items())
        except pl.exceptions.PolarsError:
            for j, expression in expressions.items():  # again, one by one, to name the rule
                with _blaming(f"Rule {self.names[j]!r}"):
                    frame.select(expression)
            raise
        return {j: each[0].to_numpy() for j, each in zip(expressions, lists, strict=True)}

    def _voter(self, rule: Rule) -> Voter:
        precision = rule.keys.get("precision", 1)
        if not isinstance(precision, int | float) or not 0 < precision <= 1:
            raise WeaklyError(f"`precision` is a fraction above 0 and up to 1, not {precision!r}.")
        if "description" in rule.keys:
            voters.text_at(rule.keys, "description")
        if rule.code is not None:
            written = coded.voter_type(rule.code, rule.keys)
            check_keys(rule.keys, COMMON_KEYS + written.keys)
            return written(rule.code, rule.keys, self.classes)
        check_keys(rule.keys, [*COMMON_KEYS, *KINDS, *LABEL_KEYS, "column", "abstain"])
        if len(kinds := [kind for kind in KINDS if kind in rule.keys]) != 1:
            raise WeaklyError(f"it needs exactly one of {quoted(KINDS)}.")
        declared = _DECLARED[kinds[0]]
        check_keys(rule.keys, COMMON_KEYS + declared.keys)
        return declared({"column": self.column, **rule.keys}, self.classes)


def read_rules(path: StrPath) -> Rules:
    """A TOML file, or a Python file (which is run) that defines `rules`, or else some rules."""
    if Path(path).suffix.lower() != ".py":
        return Rules.from_toml(path)
    with _blaming(str(path)):
        try:
            names = runpy.run_path(str(path))
        except WeaklyError:
            raise
        except Exception as error:
            raise WeaklyError(f"{type(error).__name__}: {first_line(error)}") from error
        sets = [value for value in names.values() if isinstance(value, Rules)]
        loose = [v for v in names.values() if isinstance(v, Rule) or hasattr(v, "_resources")]
        rules = names.get("rules", sets[0] if len(sets) == 1 else loose)
        if not isinstance(rules, Rules) and not rules:
            raise WeaklyError(
                "it defines no rules. Add: rules = weakly.Rules([...], classes=[...])"
            )
        return rules if isinstance(rules, Rules) else Rules(rules, names.get("classes"))


@contextmanager
def _blaming(who: str) -> Iterator[None]:
    try:
        yield
    except (WeaklyError, pl.exceptions.PolarsError) as error:
        raise WeaklyError(f"{who}: {first_line(error)}") from error


def _names(rules: Sequence[Rule]) -> list[str]:
    seen: set[str] = set()
    for number, each in enumerate(rules, 1):
        if not isinstance(each.name, str) or not each.name.strip():
            near = [key for key in each.keys if nearest(key, ["name"]).startswith("Did")]
            hint = f" Did you mean 'name' for {near[0]!r}?" if near and near != ["name"] else ""
            raise WeaklyError(f"Rule number {number} needs a `name`, in quotes.{hint}")
        if each.name in seen:
            raise WeaklyError(f"Two rules are named {each.name!r}. Give each its own name.")
        seen.add(each.name)
    return [each.name for each in rules]


def _comparable(values: pl.Series) -> pl.Series:
    """One type of each kind, so that a rule means the same however the table stores its cells."""
    match kind_of(values.dtype):
        case "text":
            return normalized(values.cast(pl.String), "NFC")
        case "number" if values.dtype.is_integer() and values.dtype not in (pl.UInt64, pl.Int128):
            return values.cast(pl.Int64)
        case "date" if getattr(values.dtype, "time_zone", None):
            return values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return values


def _check_row_by_row(voter: Voter, frame: pl.DataFrame, first_row: int) -> None:
    """Refuse a rule such as `x > x.mean()`, whose votes would change with the partitioning."""
    if isinstance(voter, coded.BatchFunction):
        some = frame.head(1000)
        halves = [voter.vote(rows, first_row) for rows in some.iter_slices(len(some) // 3 + 1)]
        if some.is_empty() or np.array_equal(np.concatenate(halves), voter.vote(some, first_row)):
            return
    raise WeaklyError(
        "its vote on a row depends on other rows, but this table is read a block at a time. "
        "Compute that figure first, and write it into the rule."
    )
