"""`weakly suggest rules`, `rows` and `fixes`: what to do next."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from weakly.base.errors import WeaklyError, warn
from weakly.cli import options, output
from weakly.cli.evaluate import (
    Id,
    Known,
    Positives,
    PosLabel,
    PythonRules,
    listed,
    opened,
    show_json,
)
from weakly.cli.options import Data, Json, Labels, Model, Reading, Trust

if TYPE_CHECKING:
    from weakly.tables import Table

app = Typer(help="Suggest rules to add, rows to label, or labels to check.", no_args_is_help=True)
Count = Annotated[int, Option("-n", min=1, metavar="N", help="How many to suggest.")]


@app.command()
@options.reads_tables
def rules(
    model: Model,
    data: Data,
    reading: Reading,
    n: Count = 10,
    labels: Labels = None,
    reject: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A keyword, rule or column never to suggest again."),
    ] = None,
    rejected: Annotated[
        Path | None,
        Option(metavar="FILE", help="Where those are kept, if not beside MODEL as *.rejected.txt."),
    ] = None,
    rules: PythonRules = None,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    as_json: Json = False,
) -> None:
    """Print rules that would cover rows with no vote, as TOML to add to a rules file."""
    import weakly
    from weakly.advice.suggest import rejections
    from weakly.tables.write import check_output

    if rejected and not reject and not rejected.is_file():
        raise WeaklyError(f"There is no file {rejected}. Pass --reject too, to start it.")
    kept = rejected or rejections.beside(model)
    session = opened(model, trust, rules, data, reading, embedding_model)
    with session as (classifier, table, warnings):
        if reject:
            check_output(kept, [each for each in (model, rules, *table.files) if each])
            rejections.reject(kept, reject)
        refused = rejections.read(kept)
        result = weakly.suggest_rules(classifier, table, n, y=labels, rejected=refused)
        if not result["rules"]:
            why = "No simple test picks out a class among the rows with no vote"
            why = why if result["uncovered"] else "Every row has a vote"
            warn(f"{why}: try weakly suggest rows.")
    if as_json:
        show_json(result, warnings)
        return
    for line in result["toml"].splitlines():
        output.say(line, "dim" if line.startswith("#") else "")
    if refused:
        output.say(f"# Left out, as rejected: the {len(refused):,} in {kept}", "dim")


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
    import weakly
    from weakly.tables.write import check_output

    check_output(path, [each for each in (model, data, rules) if each])
    _check_unanswered(path)
    session = opened(model, trust, rules, data, reading, embedding_model)
    with session as (classifier, table, warnings):
        check_output(path, table.files)
        result = weakly.suggest_rows(classifier, table, n, y=labels)
        if path != "-" or not as_json:
            _write(result["rows"], table, path)
    if as_json:
        show_json(result, warnings, output=None if path == "-" else path)
    elif path != "-":
        output.say(f"Wrote {len(result['rows']):,} rows to {path}.")
        output.say(f"Type a class under `answer`, then fit again with --answers {path}.")


@app.command()
@options.reads_tables
def fixes(
    model: Model,
    data: Data,
    reading: Reading,
    n: Count = 20,
    labels: Labels = None,
    known: Known = None,
    positives: Positives = None,
    pos_label: PosLabel = None,
    id_column: Id = None,
    rules: PythonRules = None,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    as_json: Json = False,
) -> None:
    """List the given labels and known positives that are most likely wrong, judged out of fold."""
    import weakly

    session = opened(model, trust, rules, data, reading, embedding_model)
    with session as (classifier, table, warnings):
        given = listed(known, positives, table, reading)
        result = weakly.suggest_fixes(
            classifier,
            table,
            n,
            y=labels,
            positives=given,
            pos_label=pos_label,
            id_column=id_column,
        )
    if as_json:
        show_json(result, warnings)
        return
    output.say(
        f"The model disputes {result['disputed']:,} of {result['checked']:,} given classes. "
        "It may be the one that is wrong: read the rows.",
        "bold",
    )
    output.show_table(
        ["row", "given", "likeliest other", "text"],
        (
            [
                f"{each['index'] + 1:,}" + ("" if each["in_table"] else " of the positives"),
                f"{each['given']} ({output.percent(each['probability'])})",
                f"{each['rival']} ({output.percent(each['rival_probability'])})",
                each["text"],
            ]
            for each in result["rows"]
        ),
        left=4,
    )


def _check_unanswered(path: str) -> None:
    """A filled-in sheet is someone's work, which no command could make again."""
    from weakly.tables import open_table
    from weakly.tables.sheet import ANSWER, KEY

    if Path(path).is_file() and Path(path).stat().st_size:
        sheet = open_table(path, [KEY, ANSWER])
        if ANSWER in sheet.columns and any(cell not in (None, "") for cell in sheet.column(ANSWER)):
            raise WeaklyError(f"Won't overwrite {path}: it holds answers. Name another file.")


def _write(picked: list[Any], table: "Table", path: str) -> None:
    import polars as pl

    from weakly.tables.sheet import write_sheet

    notes = pl.DataFrame({key: [each[key] for each in picked] for key in ("predicted", "reason")})
    write_sheet(table, [each["index"] for each in picked], notes, path)
