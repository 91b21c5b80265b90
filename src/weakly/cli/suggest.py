"""`weakly suggest rules` and `weakly suggest rows`: what to do next."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from weakly.cli import options, output
from weakly.cli.evaluate import PythonRules, opened
from weakly.cli.options import Data, Json, Labels, Model, Reading, Trust
from weakly.errors import WeaklyError, warn

if TYPE_CHECKING:
    from weakly.tables import Table

app = Typer(help="Suggest rules to add, or rows to label.", no_args_is_help=True)
Count = Annotated[int, Option("-n", min=1, metavar="N", help="How many to suggest.")]


@app.command()
@options.reads_tables
def rules(
    model: Model,
    data: Data,
    reading: Reading,
    n: Count = 10,
    rules: PythonRules = None,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    as_json: Json = False,
) -> None:
    """Print rules that would cover rows with no vote, as TOML to add to a rules file."""
    from weakly import advice

    with opened(model, trust, rules, data, reading, embedding_model) as (classifier, table):
        result = advice.suggest_rules(classifier, table, n)
    if as_json:
        output.show_json(result)
        return
    for line in result["toml"].splitlines():
        output.say(line, "dim" if line.startswith("#") else "")
    if not result["rules"]:
        why = "No simple test picks out a class among the rows with no vote"
        warn(f"{why if result['uncovered'] else 'Every row has a vote'}: try weakly suggest rows.")


@app.command()
@options.reads_tables
def rows(
    model: Model,
    data: Data,
    reading: Reading,
    n: Count = 50,
    path: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="The sheet: .csv, .tsv or .xlsx; or -."),
    ] = "-",
    labels: Labels = None,
    rules: PythonRules = None,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    as_json: Json = False,
) -> None:
    """Write the rows most worth labelling, as a sheet to fill in for `weakly fit --answers`."""
    from weakly import advice
    from weakly.tables.write import check_output

    check_output(path, [each for each in (model, data, rules) if each])
    _check_unanswered(path)
    with opened(model, trust, rules, data, reading, embedding_model) as (classifier, table):
        check_output(path, table.files)
        result = advice.suggest_rows(classifier, table, n, y=labels)
        if path != "-" or not as_json:
            _write(result["rows"], table, path)
    if as_json:
        output.show_json(result | {"output": None if path == "-" else path})
    elif path != "-":
        output.say(f"Wrote {len(result['rows']):,} rows to {path}.")
        output.say(f"Type a class under `answer`, then fit again with --answers {path}.")


def _check_unanswered(path: str) -> None:
    """A filled-in sheet is someone's work, which no command could make again."""
    from weakly.tables import open_table
    from weakly.tables.sheet import ANSWER, KEY

    if Path(path).is_file() and Path(path).stat().st_size:
        sheet = open_table(path, [KEY, ANSWER])
        if ANSWER in sheet.columns and any(cell not in (None, "") for cell in sheet.column(ANSWER)):
            raise WeaklyError(f"Won't overwrite {path}: it holds answers. Name another file.")


def _write(picked: list[dict[str, Any]], table: "Table", path: str) -> None:
    import polars as pl

    from weakly.tables.sheet import write_sheet

    notes = pl.DataFrame({key: [each[key] for each in picked] for key in ("predicted", "reason")})
    write_sheet(table, [each["index"] for each in picked], notes, path)
