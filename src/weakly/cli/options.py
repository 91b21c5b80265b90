"""Arguments that several commands share."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from weakly.base.errors import WeaklyError, nearest
from weakly.cli.output import showing_progress

if TYPE_CHECKING:
    from weakly.classifier import WeakClassifier
    from weakly.tables import Table

Data = Annotated[
    str,
    Argument(
        help="A CSV, TSV, Parquet, JSON Lines, xlsx or database file; a glob or folder of tables "
        "or of text files; or - for stdin."
    ),
]
Model = Annotated[Path, Argument(help="A model file made by `weakly fit`.")]
RulesFile = Annotated[
    Path, Option("--rules", help="A TOML file of rules, or a Python file to run.")
]
Labels = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of true labels, empty where unknown.")
]
TableOutput = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="A .csv, .tsv, .parquet, .jsonl or .xlsx file; a folder for Parquet parts; or -.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
Trust = Annotated[
    list[str] | None, Option(metavar="TYPE", help="A type that the model's own estimator may load.")
]
EmbeddingModel = Annotated[
    str | None,
    Option(
        metavar="NAME_OR_FOLDER", help="The embedding model, if not all-MiniLM-L6-v2 as fetched."
    ),
]


class Decimal(StrEnum):
    point = "point"
    comma = "comma"


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"


def _reading(help: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel="Reading files")


@dataclass
class Reading:
    """The options that settle how a file is read."""

    decimal: Annotated[
        Decimal | None, _reading("The decimal mark, where 1,234 could be either.")
    ] = None
    dates: Annotated[DateOrder | None, _reading("The order of day and month in 03/04/2026.")] = None
    types: Annotated[
        list[str] | None,
        _reading("Read a column as number, date, flag or text.", "--type", metavar="COLUMN=TYPE"),
    ] = None
    missing: Annotated[
        list[str] | None, _reading("A further spelling of a missing value.", metavar="VALUE")
    ] = None
    separator: Annotated[str | None, _reading("The character between cells, or 'tab'.")] = None
    encoding: Annotated[str | None, _reading("The text encoding, such as cp1251.")] = None
    worksheet: Annotated[str | None, _reading("The worksheet of an xlsx file.")] = None
    query: Annotated[
        str | None,
        _reading("The SELECT that gives DATA from a SQLite or DuckDB file.", metavar="SQL"),
    ] = None

    def open(self, data: str, wanted: Iterable[str | None] = (), client: Any = None) -> "Table":
        """`wanted` names the columns by which the header is known.

        `query` is for the first table opened, DATA, and not for a later one of positives.
        """
        from weakly.tables import ReadOptions, open_table

        options = ReadOptions(
            self.decimal and self.decimal.value,
            self.dates and self.dates.value,
            "\t" if self.separator in ("tab", "\\t") else self.separator,
            self.encoding,
            self.worksheet,
            dict(map(_column_and_type, self.types or ())),
            tuple(self.missing or ()),
            self.query,
        )
        self.query = None
        return open_table(data, [name for name in wanted if name], options, client)


def _column_and_type(setting: str) -> tuple[str, str]:
    column, _, kind = setting.rpartition("=")
    if kind not in (kinds := ("number", "date", "flag", "text")):
        raise WeaklyError(f"--type takes COLUMN=TYPE, not {setting!r}. {nearest(kind, kinds)}")
    return column, kind


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Reading`, gathered into its argument `reading`."""
    shared = inspect.signature(Reading).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(reading=Reading(**{name: arguments.pop(name) for name in shared}), **arguments)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


@contextmanager
def working(scheduler: str | None = None) -> Iterator[Any]:
    """Shows progress, and gives the Dask client if there is a scheduler."""
    from weakly.compute.cluster import connected

    with connected(scheduler) if scheduler else nullcontext() as client, showing_progress():
        yield client


def load_model(
    path: Path,
    trust: list[str] | None,
    rules: Path | None = None,
    embedding_model: str | None = None,
) -> "WeakClassifier":
    from weakly.classifier import load
    from weakly.rules.rules import read_rules

    return load(
        path,
        rules=read_rules(rules) if rules else None,
        trusted=trust or (),
        embeddings=embedding_model,
    )


def column_names(values: list[str] | None, table: "Table") -> list[str] | None:
    """A repeated option, each of whose values is a column or several with commas between."""
    from weakly.tables.types.view import matching

    if not values:
        return None
    return [
        n for each in values for n in ([each] if matching(each, table.columns) else each.split(","))
    ]
