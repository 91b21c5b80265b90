"""Arguments that several commands share."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, is_dataclass, replace
from enum import StrEnum
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from weakly.base.errors import WeaklyError, collected_warnings, nearest
from weakly.cli import output

if TYPE_CHECKING:
    from weakly.classifier import WeakClassifier
    from weakly.tables import Table


def option(help: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
    return Option(*names, help=help, metavar=metavar, **more)


_reading = partial(option, rich_help_panel="Reading files")
_asking = partial(option, rich_help_panel="Prompts")

Data = Annotated[
    str,
    Argument(
        help="A CSV, TSV, Parquet, JSON, xlsx or database file; a glob or folder of tables "
        "or of text files, on disk or at an address such as s3://bucket/key; or - for stdin."
    ),
]
# A table, a model or an output is text, as a Path would turn s3:// into s3:/.
Model = Annotated[str, Argument(help="A model file made by `weakly fit`.")]
RulesFile = Annotated[
    Path, Option("--rules", help="A TOML file of rules, or a Python file to run.")
]
Labels = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of true labels, empty where unknown.")
]
Known = Annotated[
    str | None, Option(metavar="COLUMN", help="The column that marks known positives.")
]
Positives = Annotated[
    str | None, Option(metavar="FILE", help="A table of known positives, or of their ids.")
]
Id = Annotated[
    str | None,
    Option("--id", metavar="COLUMN", help="The column that matches --positives to DATA."),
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
        metavar="NAME_OR_FOLDER",
        help="The embedding model: 'multilingual', a name on Hugging Face or a folder. "
        "The default reads English.",
    ),
]


class Decimal(StrEnum):
    point = "point"
    comma = "comma"


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"


@dataclass
class Reading:
    """The options that settle how a file is read."""

    decimal: Annotated[
        Decimal | None, _reading("The decimal mark, where 1,234 could be either.")
    ] = None
    dates: Annotated[DateOrder | None, _reading("The order of day and month in 03/04/2026.")] = None
    types: Annotated[
        list[str] | None,
        _reading("Read a column as number, date, flag or text.", "COLUMN=TYPE", "--type"),
    ] = None
    missing: Annotated[
        list[str] | None, _reading("A further spelling of a missing value.", metavar="VALUE")
    ] = None
    separator: Annotated[str | None, _reading("The character between cells, or 'tab'.")] = None
    quote: Annotated[
        str | None, _reading("The quotation mark around cells, or 'none'.", "CHARACTER")
    ] = None
    columns: Annotated[
        str | None, _reading("The names of all columns, for a file with no header.", "A,B")
    ] = None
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
            () if self.columns is None else tuple(map(str.strip, self.columns.split(","))),
            "" if self.quote == "none" else self.quote,
        )
        self.query = None
        return open_table(data, [name for name in wanted if name], options, client)


def _column_and_type(setting: str) -> tuple[str, str]:
    column, _, kind = setting.rpartition("=")
    if kind not in (kinds := ("number", "date", "flag", "text")):
        raise WeaklyError(f"--type takes COLUMN=TYPE, not {setting!r}. {nearest(kind, kinds)}")
    return column, kind


@dataclass
class Asking:
    """The options that name a language model."""

    llm_url: Annotated[
        str | None, _asking("An OpenAI-compatible server. Its key goes in OPENAI_API_KEY.", "URL")
    ] = None
    llm_model: Annotated[
        str | None, _asking("The language model that answers prompts.", "NAME")
    ] = None
    llm_rows: Annotated[
        int | None, _asking("The most rows that each prompt asks about: 500 if unset.", "N", min=1)
    ] = None

    def current(self) -> AbstractContextManager[None]:
        """Rules that are made meanwhile take these up.

        A saved model's prompts are asked again only if a flag gives an address or a budget.
        """
        from weakly.rules import LanguageModel

        llm = LanguageModel.current(self.llm_url, self.llm_model, self.llm_rows)
        return (replace(llm, ask="always") if self.llm_url or self.llm_rows else llm).as_current()


@dataclass
class Advising:
    """What every command takes that gives advice on a model and a table."""

    model: Model
    data: Data
    reading: Reading
    asking: Asking
    rules: Annotated[
        Path | None,
        Option(
            "--rules", metavar="FILE", help="The model's rules, if they were written in Python."
        ),
    ] = None
    trust: Trust = None
    embedding_model: EmbeddingModel = None
    as_json: Json = False

    @contextmanager
    def opened(self) -> Iterator[tuple["WeakClassifier", "Table"]]:
        """The model and the table, with progress shown and `warnings` collected meanwhile."""
        with self.asking.current(), collected_warnings() as self.warnings:
            model = load_model(self.model, self.trust, self.rules, self.embedding_model)
            with working():
                yield model, self.reading.open(self.data, model.predictor_.encoder.kinds)

    def check_output(self, path: str | Path, *others: Any) -> None:
        from weakly.tables import check_output

        check_output(path, [each for each in (self.model, self.data, self.rules, *others) if each])

    def show_json(self, result: Mapping[str, Any], **more: Any) -> None:
        """With the warnings from reading the files too."""
        warnings = list(dict.fromkeys([*result["warnings"], *self.warnings]))
        output.show_json({**result, "warnings": warnings, **more})


@dataclass
class Listing:
    """The options that give known positives to judge a model by."""

    known: Known = None
    positives: Positives = None
    pos_label: Annotated[
        str | None,
        Option(metavar="CLASS", help="The known positives' class, if the fit named none."),
    ] = None
    id_column: Id = None

    def arguments(self, table: "Table", reading: Reading) -> dict[str, Any]:
        if self.known and self.positives:
            raise WeaklyError("Pass --positives or --known, not both.")
        listed = reading.open(self.positives, table.columns) if self.positives else self.known
        return {"positives": listed, "pos_label": self.pos_label, "id_column": self.id_column}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spell out each parameter that is a dataclass, such as `Reading`, as one option a field."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        _called(command, arguments)

    parameters = list(_spelt_out(command))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _spelt_out(function: Any) -> Iterator[inspect.Parameter]:
    """Its own options lead, as `--help` lists them in this order."""
    parameters = inspect.signature(function).parameters.values()
    yield from (
        p.replace(kind=p.KEYWORD_ONLY) for p in parameters if not is_dataclass(p.annotation)
    )
    for group in (p.annotation for p in parameters if is_dataclass(p.annotation)):
        yield from _spelt_out(group)


def _called(function: Any, arguments: Mapping[str, Any]) -> Any:
    given = {
        name: _called(p.annotation, arguments) if is_dataclass(p.annotation) else arguments[name]
        for name, p in inspect.signature(function).parameters.items()
    }
    return function(**given)


@contextmanager
def working(scheduler: str | None = None) -> Iterator[Any]:
    """Shows progress, and gives the Dask client if there is a scheduler."""
    with cluster(scheduler) as client, output.showing_progress():
        yield client


def cluster(scheduler: str | None) -> AbstractContextManager[Any]:
    from weakly.compute.cluster import connected

    return connected(scheduler) if scheduler else nullcontext()


def load_model(
    path: str,
    trust: list[str] | None,
    rules: Path | None = None,
    embedding_model: str | None = None,
) -> "WeakClassifier":
    from weakly.loading import load
    from weakly.rules.rules import read_rules

    return load(
        path,
        rules=read_rules(rules) if rules else None,
        trusted=trust or (),
        embeddings=embedding_model,
    )


def column_names(values: list[str] | None, table: "Table") -> list[str] | None:
    """A repeated option, each of whose values is a column or several with commas between."""
    from weakly.tables import matching

    if not values:
        return None
    return [
        n for each in values for n in ([each] if matching(each, table.columns) else each.split(","))
    ]


def label_columns(labels: str | None, table: "Table", is_multilabel: bool) -> Any:
    """--labels as `y`: one column or, with several labels a row, a column of flags for each."""
    names = column_names([labels], table) if labels and is_multilabel else None
    return [each.strip() for each in names] if names and len(names) > 1 else labels


def labels_for(model: Any, labels: str | None, table: "Table") -> Any:
    from weakly.advice.model import is_multilabel

    return label_columns(labels, table, is_multilabel(model))
