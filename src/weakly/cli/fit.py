"""`weakly fit`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from weakly.base.errors import WeaklyError, collected_warnings, quoted
from weakly.base.wording import of_periods, period_note, period_table, shares_of_fit
from weakly.cli import ask as dialogue
from weakly.cli import options, output
from weakly.cli.label import (
    Balance,
    LabelModelName,
    LabelModelOption,
    label_model_named,
    show_rules,
)
from weakly.cli.options import (
    Asking,
    Data,
    Json,
    Known,
    Labels,
    Positives,
    Reading,
    Scheduler,
    option,
)

if TYPE_CHECKING:
    from weakly.classifier import WeakClassifier
    from weakly.tables import Table

_MOST_RULES = 30  # shown after a fit


def fit(
    data: Data,
    path: Annotated[Path, option("The model file to write.", "MODEL", "--output", "-o")],
    reading: Reading,
    asking: Asking,
    rules: Annotated[
        Path | None, option("A TOML file of rules, or a Python file to run.", "FILE")
    ] = None,
    positives: Positives = None,
    known: Known = None,
    negatives: Annotated[
        str | None,
        option(
            "A table of known negatives or of their ids, or the column that marks them.", "FILE"
        ),
    ] = None,
    id_column: Annotated[
        str | None, option("The column that matches those tables to DATA.", "COLUMN", "--id")
    ] = None,
    pos_label: Annotated[str | None, option("The class of the known positives.", "CLASS")] = None,
    prior: Annotated[
        float | None, option("The share of positives in DATA, if known.", "SHARE")
    ] = None,
    listed_by: Annotated[
        list[str] | None, option("The columns on which being a known positive depends.", "A,B")
    ] = None,
    ranked: Annotated[
        str | None, option("Write the unlabeled rows, likeliest positives first.", "FILE")
    ] = None,
    labels: Labels = None,
    answers: Annotated[
        list[Path] | None, option("A filled-in sheet from `weakly suggest rows`.", "FILE")
    ] = None,
    ask: Annotated[
        int | None,
        option(
            "Ask for the classes of N rows, and add them to the last --answers sheet, "
            "or else to *.answers.csv beside MODEL.",
            "N",
            min=1,
        ),
    ] = None,
    group: Annotated[
        str | None, option("Rows with the same value here stay in one fold.", "COLUMN")
    ] = None,
    time: Annotated[
        str | None, option("When each row happened, to score later rows by earlier.", "COLUMN")
    ] = None,
    weight: Annotated[str | None, option("How much each row counts.", "COLUMN")] = None,
    classes: Annotated[str | None, option("The classes, where no rules name them.", "A,B")] = None,
    features: Annotated[list[str] | None, option("Learn from these columns only.", "A,B")] = None,
    ignore: Annotated[list[str] | None, option("Don't learn from these columns.", "A,B")] = None,
    embeddings: Annotated[
        bool, Option("--embeddings", help="Add the meaning of the text, by a pretrained model.")
    ] = False,
    embedding_model: options.EmbeddingModel = None,
    label_model: LabelModelOption = LabelModelName.default,
    class_balance: Balance = None,
    linear: Annotated[
        bool,
        Option("--linear", help="Use a linear end model, which learns from all rows of any table."),
    ] = False,
    sample_size: Annotated[
        int, option("Rows for the steps that need them in memory.", "N")
    ] = 50_000,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Draws the sample and the folds.")] = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Train a classifier on DATA from rules, known positives, true labels, or any mix."""
    from weakly.advice.suggest.interview import Interview, open_sheet, taught
    from weakly.classifier import WeakClassifier
    from weakly.dataset.classes import typed_classes
    from weakly.rules.rules import read_rules
    from weakly.tables import check_output, matching
    from weakly.tables.sheet import read_answers

    sheets = list(answers or ())
    kept = None
    if ask:
        kept = sheets.pop() if sheets else path.parent / f"{path.stem}.answers.csv"
    if not (
        rules or positives or known or negatives or labels or sheets or (kept and kept.exists())
    ):
        raise WeaklyError(
            "There is nothing to learn from. Pass --rules, --positives, --known or --labels."
        )
    if ask and "-" in (data, positives, negatives):
        raise WeaklyError("--ask reads your answers from standard input, so give tables as files.")
    if positives and known:
        raise WeaklyError("Pass --positives or --known, not both.")
    if ranked and not (positives or known or negatives):
        raise WeaklyError("--ranked needs known positives or negatives. Else see predict --top.")
    inputs: list[Any] = [each for each in (data, rules, positives, *sheets) if each]
    with asking.current(), options.cluster(scheduler) as client, ExitStack() as first_fit:
        warnings = first_fit.enter_context(collected_warnings())
        first_fit.enter_context(output.showing_progress())
        ruleset = read_rules(rules) if rules else None
        wanted = [*(ruleset.columns if ruleset else ()), labels, known, id_column, group, weight]
        wanted += [time, *(features or ()), *(ignore or ()), *(listed_by or ())]
        table = reading.open(data, wanted, client)
        listed = reading.open(positives, table.columns) if positives else None
        is_file = negatives and not matching(negatives, table.columns)
        others = reading.open(negatives, table.columns) if negatives and is_file else None
        inputs += [file for each in (table, listed, others) if each for file in each.files]
        is_default = label_model == LabelModelName.default and not class_balance
        if kept:
            check_output(kept, inputs)
            inputs.append(kept)
        check_output(path, inputs)
        if ranked:
            check_output(ranked, [*inputs, path])
        model = WeakClassifier(
            ruleset,
            features=options.column_names(features, table),
            ignore=options.column_names(ignore, table),
            embeddings=embedding_model or embeddings,
            label_model=None if is_default else label_model_named(label_model, class_balance),
            classes=typed_classes(classes.split(",")) if classes else None,
            pos_label=typed_classes([pos_label])[0] if pos_label else None,
            id_column=id_column,
            time_column=time,
            prior=prior,
            listed_by=options.column_names(listed_by, table),
            linear=linear,
            sample_size=sample_size,
            random_state=seed,
            warm_start=bool(ask),
        )
        given = {row: label for each in sheets for row, label in read_answers(each, table).items()}
        sheet = open_sheet(kept, table) if kept else None
        of_reading = list(warnings)

        def refit() -> None:
            model.fit(
                table,
                labels,
                positives=listed or known,
                negatives=others or negatives,
                answers=given | taught(sheet) if sheet else given,
                groups=group,
                sample_weight=weight,
            )

        refit()
        model.warnings_[:] = warnings
        first_fit.close()  # the progress bar would draw over the questions
        asked, is_interrupted = None, False
        if ask and sheet:
            interview = Interview(model, refit, sheet, ask)
            is_interrupted = dialogue.conduct(interview)
            with output.showing_progress():
                asked = interview.finish()
            model.warnings_[:] = dict.fromkeys([*of_reading, *model.warnings_])
        model.save(path)
        if ranked:
            _write_ranked(model, table, ranked)
    summary = model.summary()
    if as_json:
        output.show_json(summary | {"output": path} | ({"asked": asked} if asked else {}))
    else:
        _show(summary, bool(ruleset is not None and ruleset.descriptions))
        if asked:
            dialogue.show_changes(asked, summary)
        output.say(f"Saved {path}.")
    if is_interrupted:
        raise Exit(130)


def _write_ranked(model: "WeakClassifier", table: "Table", path: str) -> None:
    import polars as pl

    from weakly.tables import Table, free_names, write_table

    if model.ranking_ is None:
        raise WeaklyError(
            "The model is saved, but the table is too large to rank. Raise --sample-size, "
            "or sort the output of `weakly predict`."
        )
    frame = pl.concat(block.frame for block in table.blocks)
    (name,) = free_names([f"p_{model.pos_label_}"], table.columns)
    frame = frame.hstack([pl.Series(name, model.unlabeled_proba_)])
    write_table(Table.of(frame[model.ranking_]).blocks, path)


def _show(summary: dict[str, Any], is_described: bool) -> None:
    rules, n_rows = summary["rules"], summary["rows"]
    sources = [
        "the descriptions" * is_described,
        f"{len(rules):,} rules that cover {output.percent(summary['covered'] / n_rows)}"
        * bool(rules),
        f"{summary['known_positives']:,} known positives" * bool(summary["known_positives"]),
        f"{summary['known_negatives']:,} known negatives" * bool(summary["known_negatives"]),
        f"{summary['labels']:,} true labels" * bool(summary["labels"]),
    ]
    output.say(f"Learnt from {n_rows:,} rows: {', '.join(filter(None, sources))}.", "bold")
    if rules:
        show_rules(rules[:_MOST_RULES])
    if len(rules) > _MOST_RULES:
        output.say(f"… and {len(rules) - _MOST_RULES:,} more: see `weakly rules`.")
    if summary["sample"]:
        output.say(
            f"The soft labels and the estimates come from a sample of {summary['sample']:,} rows."
        )
    for treatment in dict.fromkeys(summary["columns"].values()):
        names = [name for name, each in summary["columns"].items() if each == treatment]
        output.say(f"Used as {treatment}: {quoted(names, 20)}")
    for reason in dict.fromkeys(summary["skipped"].values()):
        names = [name for name, each in summary["skipped"].items() if each == reason]
        output.say(f"Left out: {quoted(names, 20)} ({reason})")
    for line in shares_of_fit(summary):
        output.say(line)
    if time := summary["time"]:
        output.say(period_note(time))
        output.show_table(*period_table(time))
        for line in of_periods(time):
            output.say(line)
