"""`weakly label` and `weakly rules`: training labels, and what the rules say."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from weakly.base.errors import WeaklyError
from weakly.cli import options, output
from weakly.cli.options import (
    Asking,
    Data,
    Json,
    Labels,
    Reading,
    RulesFile,
    Scheduler,
    TableOutput,
    Trust,
)

_HEADERS = {"estimated_precision": "precision (model's opinion)"}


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
ModelFile = Annotated[
    str | None, Option("--model", help="Label by this model's features, votes and true labels.")
]
LabellingRules = Annotated[
    Path | None,
    Option("--rules", help="Label by these rules alone. With --model: its rules, if in Python."),
]


Multilabel = Annotated[
    bool, Option("--multilabel", help="A row may have several of the rules' classes, or none.")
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


def _read_rules(path: Path, embedding_model: str | None, asking: Asking, multilabel: bool) -> Any:
    from weakly.embeddings import load_embedder
    from weakly.rules.rules import read_rules

    with asking.current():
        rules = read_rules(path, multilabel)
        return rules.using(load_embedder(embedding_model) if embedding_model else None)


def label(
    data: Data,
    path: TableOutput,
    reading: Reading,
    asking: Asking,
    model_file: ModelFile = None,
    rules_file: LabellingRules = None,
    labels: Labels = None,
    multilabel: Multilabel = False,
    label_model: LabelModelOption = LabelModelName.default,
    class_balance: Balance = None,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Write DATA's columns, then soft labels to train another model on."""
    from weakly.advice.model import is_multilabel
    from weakly.advice.soft_labels import write_soft_labels
    from weakly.tables import check_output

    check_output(path, [each for each in (model_file, rules_file, data) if each])
    source: Any
    if model_file:
        if class_balance or label_model != LabelModelName.default:
            raise WeaklyError(
                "A model has its label model already. Choose another in `weakly fit`."
            )
        with asking.current():
            source = options.load_model(model_file, trust, rules_file, embedding_model)
        if multilabel and not is_multilabel(source):
            raise WeaklyError("This model gives one label a row. Fit it with --multilabel.")
        multilabel = is_multilabel(source)
        columns, weigher = source.predictor_.encoder.kinds, None
    elif rules_file:
        source = _read_rules(rules_file, embedding_model, asking, multilabel)
        weigher = label_model_named(label_model, class_balance)
        columns, multilabel = source.columns, source.multilabel
    else:
        raise BadParameter("Give --model, or --rules for the votes alone.")
    with options.working(scheduler) as client:
        table = reading.open(data, [*columns, labels], client)
        y = options.label_columns(labels, table, multilabel)
        counts = write_soft_labels(source, table, path, y, label_model=weigher)
    if path == "-":
        return
    if as_json:
        output.show_json({**counts, "output": path})
        return
    n_rows, covered, given = counts["rows"], counts["covered"], counts["given"]
    said = f"Wrote {n_rows:,} labels to {path}."
    if covered or not model_file:
        said += f" The rules cover {covered:,} rows."
    if model_file and given:
        said += f" {given:,} rows keep the class{'es' * multilabel} that you gave them."
    if not model_file and covered < n_rows:
        rest = "get no class" if multilabel and source.otherwise is None else "all get one label"
        said += f" The rest {rest}: --model labels them by their features."
    output.say(said)


def rules(
    data: Data,
    rules_file: RulesFile,
    reading: Reading,
    asking: Asking,
    labels: Labels = None,
    multilabel: Multilabel = False,
    embedding_model: options.EmbeddingModel = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Show each rule's coverage, overlap and conflict, and with labels its precision."""
    from weakly.advice.labelling import applied
    from weakly.votes import summarize

    ruleset = _read_rules(rules_file, embedding_model, asking, multilabel)
    with options.working(scheduler) as client:
        table = reading.open(data, [*ruleset.columns, labels], client)
        blocks = applied(ruleset, table, options.label_columns(labels, table, ruleset.multilabel))
        summary = summarize(blocks).to_dicts()
        covered = blocks.sum(lambda block: int(block.votes.covered.sum()))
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
    output.show_table(["rule", "votes", *(_HEADERS.get(key, key) for key in shares)], rows, left=2)
