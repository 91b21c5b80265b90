"""`weakly compare`."""

from typing import Annotated, Any

from typer import Argument, Option

from weakly.base import wording
from weakly.cli import options, output
from weakly.cli.options import Data, Json, Labels, Reading, Scheduler, Trust

_SHOWN = 10  # kinds of change


def compare(
    old: Annotated[str, Argument(help="The model in use.")],
    new: Annotated[str, Argument(help="The model that might replace it.")],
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
        y = options.labels_for(after, labels, table)
        result: Any = comparison.compare(before, after, table, y, path=path)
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
        show = _show_classes if "multilabel" in result else _show_changes
        show(result["changes"], result["paired"] is not None)
    if path:
        output.say(f"Wrote the {result['changed']:,} rows that changed to {path}.")


def _show_test(test: dict[str, Any]) -> None:
    rows = (
        [
            wording.title(name),
            *map(wording.percent, (each["old"], each["new"])),
            f"{100 * each['difference']:+.1f}",
            " to ".join(f"{100 * end:+.1f}" for end in each["interval"]),
            wording.p_value(each["p"]),
        ]
        for name, each in test.items()
        if isinstance(each, dict)
    )
    output.show_table(["", "old", "new", "points", "95% interval", "p"], rows)


def _show_changes(changes: list[Any], has_labels: bool) -> None:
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


def _show_classes(changes: list[Any], has_labels: bool) -> None:
    """With several labels a row."""
    keys, models = (
        ["gained", "lost", *["fixed", "broken"] * has_labels],
        ["old", "new"] * has_labels,
    )
    rows = (
        [
            *(c["class"], *("–" if c[key] is None else f"{c[key]:,}" for key in keys)),
            *(wording.percent(c["f1"] and c["f1"][each]) for each in models),
        ]
        for c in changes
    )
    output.show_table(["class", *keys, *(f"{each} F1" for each in models)], rows)
    examples = (
        [
            str(e["index"] + 1),
            f"{'gained' if e['gained'] else 'lost'} {c['class']}",
            *["" if e["truth"] is None else "yes" if e["truth"] == e["gained"] else "no"]
            * has_labels,
            e["text"],
        ]
        for c in changes[:_SHOWN]
        for e in c["examples"]
    )
    output.show_table(["row", "change", *["rightly"] * has_labels, ""], examples, left=4)


def _name(name: Any, otherwise: str = "(no class)") -> str:
    return otherwise if name is None else str(name)
