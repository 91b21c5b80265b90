"""`weakly suggest rules`, `rows` and `fixes`: what to do next."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import weakly
from weakly.base.errors import WeaklyError, warn
from weakly.base.stores import located, reached
from weakly.cli import output
from weakly.cli.options import Advising, Labels, Listing, labels_for

if TYPE_CHECKING:
    from weakly.tables import Table

Count = Annotated[int, Option("-n", min=1, metavar="N", help="How many to suggest.")]


def rules(
    given: Advising,
    n: Count = 10,
    labels: Labels = None,
    reject: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A keyword, rule or column never to suggest again."),
    ] = None,
    rejected: Annotated[
        str | None,
        Option(metavar="FILE", help="Where those are kept, if not beside MODEL as *.rejected.txt."),
    ] = None,
) -> None:
    """Print rules that would cover rows with no vote, as TOML to add to a rules file."""
    from weakly.advice.suggest import rejections

    if rejected and not reject and not reached(rejected).is_file():
        raise WeaklyError(f"There is no file {rejected}. Pass --reject too, to start it.")
    kept = rejected or rejections.beside(given.model)
    with given.opened() as (classifier, table):
        if reject:
            given.check_output(kept, *table.files)
            rejections.reject(kept, reject)
        refused = rejections.read(kept)
        result = weakly.suggest_rules(
            classifier, table, n, y=labels_for(classifier, labels, table), rejected=refused
        )
        if not result["rules"]:
            why = "No simple test picks out a class among the rows with no vote"
            why = why if result["uncovered"] else "Every row has a vote"
            warn(f"{why}: try weakly suggest rows.")
    if given.as_json:
        given.show_json(result)
        return
    for line in result["toml"].splitlines():
        output.say(line, "dim" if line.startswith("#") else "")
    if refused:
        output.say(f"# Left out, as rejected: the {len(refused):,} in {kept}", "dim")


def rows(
    given: Advising,
    n: Count = 50,
    path: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="The sheet: .csv, .tsv or .xlsx; or -."),
    ] = "-",
    labels: Labels = None,
) -> None:
    """Write the rows most worth labelling, as a sheet to fill in for `weakly fit --answers`."""
    from weakly.advice.model import is_multilabel
    from weakly.base.names import join_labels

    given.check_output(path)
    _check_unanswered(path)
    with given.opened() as (classifier, table):
        given.check_output(path, *table.files)
        result = weakly.suggest_rows(classifier, table, n, y=labels_for(classifier, labels, table))
        picked, what = result["rows"], "a class"
        if is_multilabel(classifier):
            classes = classifier.classes_.tolist()
            picked = [row | {"predicted": join_labels(row["predicted"], classes)} for row in picked]
            some, none = join_labels(classes[:2], classes), join_labels([], classes)
            what = f"all of a row's classes, as in `{some}`, or `{none}`,"
        if path != "-" or not given.as_json:
            _write(picked, table, path)
    if given.as_json:
        given.show_json(result, output=None if path == "-" else path)
    elif path != "-":
        output.say(f"Wrote {len(result['rows']):,} rows to {path}.")
        output.say(f"Type {what} under `answer`, then fit again with --answers {path}.")


def fixes(given: Advising, listing: Listing, n: Count = 20, labels: Labels = None) -> None:
    """List the given labels and known positives that are most likely wrong, judged out of fold."""
    from weakly.advice.model import is_multilabel

    with given.opened() as (classifier, table):
        listed = listing.arguments(table, given.reading)
        result = weakly.suggest_fixes(
            classifier, table, n, y=labels_for(classifier, labels, table), **listed
        )
    if given.as_json:
        given.show_json(result)
        return
    several = is_multilabel(classifier)
    output.say(
        f"The model disputes {result['disputed']:,} of {result['checked']:,} "
        + ("rows' given classes. " if several else "given classes. ")
        + "It may be the one that is wrong: read the rows.",
        "bold",
    )
    output.show_table(
        ["row", "given", "in doubt (its probability)" if several else "likeliest other", "text"],
        (
            [
                f"{each['index'] + 1:,}" + ("" if each["in_table"] else " of the positives"),
                *(_class_in_doubt if several else _rivals)(each),
                each["text"],
            ]
            for each in result["rows"]
        ),
        left=4,
    )


def _rivals(fix: Any) -> tuple[str, str]:
    given = f"{fix['given']} ({output.percent(fix['probability'])})"
    return given, f"{fix['rival']} ({output.percent(fix['rival_probability'])})"


def _class_in_doubt(fix: Any) -> tuple[str, str]:
    given = ", ".join(map(str, fix["given"])) or "none"
    return given, f"{fix['problem']}: {fix['class']} ({output.percent(fix['probability'])})"


def _check_unanswered(path: str) -> None:
    """A filled-in sheet is someone's work, which no command could make again."""
    from weakly.tables import open_table
    from weakly.tables.sheet import ANSWER, KEY

    if (found := located(path)).is_file() and found.stat().st_size:
        sheet = open_table(path, [KEY, ANSWER])
        if ANSWER in sheet.columns and any(cell not in (None, "") for cell in sheet.column(ANSWER)):
            raise WeaklyError(f"Won't overwrite {path}: it holds answers. Name another file.")


def _write(picked: list[Any], table: "Table", path: str) -> None:
    import polars as pl

    from weakly.tables.sheet import write_sheet

    notes = pl.DataFrame({key: [each[key] for each in picked] for key in ("predicted", "reason")})
    write_sheet(table, [each["index"] for each in picked], notes, path)
