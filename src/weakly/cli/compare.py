"""`weakly compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from weakly.base import wording
from weakly.cli import options, output
from weakly.cli.options import Data, Json, Labels, Reading, Scheduler, Trust

if TYPE_CHECKING:
    from weakly.advice.evaluate.comparison import Change
    from weakly.advice.evaluate.paired import Paired

_SHOWN = 10  # kinds of change


def compare(
    old: Annotated[Path, Argument(help="The model in use.")],
    new: Annotated[Path, Argument(help="The model that might replace it.")],
    data: Data,
    reading: Reading,
    labels: Labels = None,
    path: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Write the rows that changed.")
    ] = None,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Show the rows on which two models differ, and with labels test which is better."""
    from weakly.advice.evaluate import comparison
    from weakly.tables import check_output

    if path:
        check_output(path, [old, new, data])
    before, after = (options.load_model(each, trust, None, embedding_model) for each in (old, new))
    with options.working(scheduler) as client:
        columns = before.predictor_.encoder.kinds | after.predictor_.encoder.kinds
        table = reading.open(data, [*columns, labels], client)
        result = comparison.compare(before, after, table, labels, path=path)
    if path == "-":
        return
    if as_json:
        output.show_json({**result, "output": path})
        return
    for sentence in result["verdict"]:
        output.say(sentence, "bold")
    if result["paired"]:
        _show_test(result["paired"])
    if result["changes"]:
        _show_changes(result["changes"], result["paired"] is not None)
    if path:
        output.say(f"Wrote the {result['changed']:,} rows that changed to {path}.")


def _show_test(test: "Paired") -> None:
    rows = (
        [
            wording.title(name),
            *map(wording.percent, (each["old"], each["new"])),
            f"{100 * each['difference']:+.1f}",
            " to ".join(f"{100 * end:+.1f}" for end in each["interval"]),
            wording.p_value(each["p"]),
        ]
        for name, each in (
            ("accuracy", test["accuracy"]),
            ("balanced_accuracy", test["balanced_accuracy"]),
            ("macro_f1", test["macro_f1"]),
        )
    )
    output.show_table(["", "old", "new", "points", "95% interval", "p"], rows)


def _show_changes(changes: list["Change"], has_labels: bool) -> None:
    headers, shown = ["old", "new", "rows", *["fixed", "broken"] * has_labels], changes[:_SHOWN]
    rows = (
        [
            *map(_name, (c["old"], c["new"])),
            *(f"{n:,}" for n in (c["rows"], c["fixed"], c["broken"])),
        ]
        for c in shown
    )
    output.show_table(headers, (row[: len(headers)] for row in rows), left=2)
    if len(changes) > _SHOWN:
        output.say(f"--json lists {len(changes) - _SHOWN:,} rarer kinds of change.")
    examples = (
        [
            str(e["index"] + 1),
            _name(c["old"]),
            _name(c["new"]),
            *[_name(e["truth"], "")] * has_labels,
            e["text"],
        ]
        for c in shown
        for e in c["examples"]
    )
    output.show_table(["row", "old", "new", *["truth"] * has_labels, ""], examples, left=5)


def _name(name: Any, otherwise: str = "(no class)") -> str:
    return otherwise if name is None else str(name)
