"""`weakly label` and `weakly rules`: what the rules say, with no end model."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from weakly.cli import options, output
from weakly.cli.options import Data, Json, Labels, Reading, RulesFile, Scheduler, TableOutput
from weakly.errors import WeaklyError

if TYPE_CHECKING:
    from weakly.blocks import Blocks
    from weakly.rules import Rules
    from weakly.tables import Block, Table
    from weakly.votes import Evidence


class LabelModelName(StrEnum):
    default = "default"
    majority = "majority"
    data_programming = "data-programming"
    dawid_skene = "dawid-skene"


LabelModelOption = Annotated[
    LabelModelName, Option("--label-model", help="How to weigh the votes.")
]
Balance = Annotated[
    list[str] | None,
    Option("--class-balance", metavar="CLASS=SHARE", help="A class's share of the rows, if known."),
]


def label_model_named(name: LabelModelName, balance: list[str] | None) -> Any:
    from weakly.labels import DataProgramming, DawidSkene, LabelModel, MajorityVote

    types = (LabelModel, MajorityVote, DataProgramming, DawidSkene)
    model = dict(zip(LabelModelName, types, strict=True))[name]()
    if not balance:
        return model
    if "class_balance" not in model.get_params():
        raise WeaklyError(f"The {name} label model takes no class balance.")
    try:
        shares = {key: float(share) for key, share in (each.rsplit("=", 1) for each in balance)}
    except ValueError:
        raise WeaklyError("--class-balance takes CLASS=SHARE, such as spam=0.1.") from None
    return model.set_params(class_balance=shares)


def _evidence(rules: "Rules", table: "Table", labels: str | None) -> "Blocks[Evidence]":
    from weakly import progress
    from weakly.training.classes import labels_reader
    from weakly.votes import Evidence

    rules.prepare(table)
    vote = rules.reader(table)
    truth = labels_reader(labels, rules.classes, table) if labels else lambda block: None
    progress.begin("Applying rules")
    return table.blocks.map(lambda block: Evidence(vote(block), truth(block))).keep()


def _count_covered(blocks: "Blocks[Evidence]") -> int:
    return blocks.sum(lambda block: int(block.votes.covered.sum()))


@options.reads_tables
def label(
    data: Data,
    rules_file: RulesFile,
    path: TableOutput,
    reading: Reading,
    labels: Labels = None,
    label_model: LabelModelOption = LabelModelName.default,
    class_balance: Balance = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Write DATA's columns, then the label model's `predicted`, `p_<class>` and `covered`."""
    from weakly import progress
    from weakly.rules.rules import read_rules
    from weakly.tables.predictions import write_predictions
    from weakly.tables.write import check_output

    check_output(path, [rules_file, data])
    rules, model = read_rules(rules_file), label_model_named(label_model, class_balance)
    with options.working(scheduler) as client:
        table = reading.open(data, [*rules.columns, labels], client)
        blocks = _evidence(rules, table, labels)
        progress.begin("Fitting the label model")
        model.fit_blocks(blocks)
        covered, vote = _count_covered(blocks), rules.reader(table)

        def predictions(block: "Block") -> tuple[Any, ...]:
            votes = vote(block)
            return model.predict(votes), model.predict_proba(votes), votes.covered

        write_predictions(table, predictions, model.classes_.tolist(), path, ["covered"])
    if path == "-":
        return
    if as_json:
        output.show_json({"rows": table.height, "covered": covered, "output": path})
    else:
        output.say(f"Wrote {table.height:,} labels to {path}. The rules cover {covered:,} rows.")


@options.reads_tables
def rules(
    data: Data,
    rules_file: RulesFile,
    reading: Reading,
    labels: Labels = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Show each rule's coverage, overlap and conflict, and with labels its precision."""
    from weakly.rules.rules import read_rules
    from weakly.votes import summarize

    ruleset = read_rules(rules_file)
    with options.working(scheduler) as client:
        table = reading.open(data, [*ruleset.columns, labels], client)
        blocks = _evidence(ruleset, table, labels)
        summary, covered = summarize(blocks).to_dicts(), _count_covered(blocks)
    if as_json:
        output.show_json({"rows": table.height, "covered": covered, "rules": summary})
        return
    show_rules(summary)
    share = output.percent(covered / max(table.height, 1))
    output.say(f"The rules cover {covered:,} of {table.height:,} rows ({share}).")


def show_rules(summary: list[dict[str, Any]]) -> None:
    shares = [key for key in summary[0] if key not in ("rule", "classes")]
    rows = (
        [
            row["rule"],
            ", ".join(map(str, row["classes"])),
            *(output.percent(row[k]) for k in shares),
        ]
        for row in summary
    )
    output.show_table(["rule", "votes", *(key.replace("_", " ") for key in shares)], rows, left=2)
