"""`weakly fit`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from weakly.base.errors import WeaklyError, collected_warnings
from weakly.base.stores import reached
from weakly.cli import options, output
from weakly.cli.fit import ask as dialogue
from weakly.cli.fit.lists import Lists
from weakly.cli.fit.summary import show_summary
from weakly.cli.label import Balance, LabelModelName, LabelModelOption, label_model_named
from weakly.cli.options import Asking, Data, Json, Labels, Reading, Scheduler, option

if TYPE_CHECKING:
    from weakly.classifier import WeakClassifier
    from weakly.tables import Table


def fit(
    data: Data,
    path: Annotated[str, option("The model file to write.", "MODEL", "--output", "-o")],
    lists: Lists,
    reading: Reading,
    asking: Asking,
    rules: Annotated[
        Path | None, option("A TOML file of rules, or a Python file to run.", "FILE")
    ] = None,
    multilabel: Annotated[
        bool, Option("--multilabel", help="A row may have several classes, or none.")
    ] = False,
    id_column: Annotated[
        str | None,
        option("The column that matches --positives and --negatives to DATA.", "COLUMN", "--id"),
    ] = None,
    listed_by: Annotated[
        list[str] | None, option("The columns on which being a known positive depends.", "A,B")
    ] = None,
    ranked: Annotated[
        str | None, option("Write the unlabeled rows, likeliest positives first.", "FILE")
    ] = None,
    labels: Labels = None,
    answers: Annotated[
        list[str] | None, option("A filled-in sheet from `weakly suggest rows`.", "FILE")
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
    fast: Annotated[
        bool, Option("--fast", help="Embed only a sample, and save a model that embeds nothing.")
    ] = False,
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
    from weakly.dataset.labels.classes import typed_classes
    from weakly.multilabel import WeakMultiLabelClassifier
    from weakly.rules.rules import read_rules
    from weakly.tables import check_output
    from weakly.tables.sheet import read_answers

    sheets = list(answers or ())
    kept = None
    if ask:
        named = reached(sheets.pop() if answers else path)
        kept = named if answers else named.parent / f"{named.stem}.answers.csv"
    if not (rules or lists.are_given or labels or sheets or (kept and kept.exists())):
        raise WeaklyError(
            "There is nothing to learn from. Pass --rules, --positives, --known or --labels."
        )
    if ask and (data == "-" or lists.read_stdin):
        raise WeaklyError("--ask reads your answers from standard input, so give tables as files.")
    if ranked and not lists.are_given:
        raise WeaklyError("--ranked needs known positives or negatives. Else see predict --top.")
    with asking.current(), options.cluster(scheduler) as client, ExitStack() as first_fit:
        warnings = first_fit.enter_context(collected_warnings())
        first_fit.enter_context(output.showing_progress())
        ruleset = read_rules(rules, multilabel) if rules else None
        if multilabel := multilabel or (ruleset is not None and ruleset.multilabel):
            _check_multilabel(time, ranked)
        wanted = [*(ruleset.columns if ruleset else ()), labels, lists.known, id_column, group]
        wanted += [weight, time, *(features or ()), *(ignore or ()), *(listed_by or ())]
        table = reading.open(data, wanted, client)
        listed = (lists.by_class if multilabel else lists.of_one_class)(table, reading)
        inputs: list[Any] = [*filter(None, (data, rules)), *sheets, *table.files, *listed.files]
        if kept:
            check_output(kept, inputs)
            inputs.append(kept)
        check_output(path, inputs)
        if ranked:
            check_output(ranked, [*inputs, path])
        shared: dict[str, Any] = {
            "features": options.column_names(features, table),
            "ignore": options.column_names(ignore, table),
            "embeddings": embedding_model or embeddings,
            "classes": typed_classes(classes.split(",")) if classes else None,
            "id_column": id_column,
            "listed_by": options.column_names(listed_by, table),
            "linear": linear,
            "fast": fast,
            "sample_size": sample_size,
            "random_state": seed,
            "warm_start": bool(ask),
        }
        model: Any
        if multilabel:
            model = WeakMultiLabelClassifier(
                ruleset,
                label_model=_label_model(label_model, None),
                class_balance=lists.shares(class_balance),
                **shared,
            )
        else:
            model = WeakClassifier(
                ruleset,
                label_model=_label_model(label_model, class_balance),
                pos_label=typed_classes([lists.pos_label])[0] if lists.pos_label else None,
                time_column=time,
                prior=lists.prior,
                **shared,
            )
        given = {row: label for each in sheets for row, label in read_answers(each, table).items()}
        sheet = open_sheet(kept, table) if kept else None
        of_reading = list(warnings)

        def refit() -> None:
            model.fit(
                table,
                options.label_columns(labels, table, multilabel),
                positives=listed.positives,
                negatives=listed.negatives,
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
        show_summary(summary, bool(ruleset is not None and ruleset.descriptions))
        if asked:
            dialogue.show_changes(asked, summary)
        output.say(f"Saved {path}.")
    if is_interrupted:
        raise Exit(130)


def _check_multilabel(time: str | None, ranked: str | None) -> None:
    if time:
        raise WeaklyError(
            "--time needs one label a row. With several, fit on the earlier rows, and run "
            "`weakly evaluate` on the later ones."
        )
    if ranked:
        raise WeaklyError(
            "--ranked needs one label a row. With several, fit without it, and rank the rows for "
            "a class with `weakly predict --top N --pos-label CLASS`."
        )


def _label_model(name: LabelModelName, balance: list[str] | None) -> Any:
    """None leaves the choice to the fit."""
    is_default = name == LabelModelName.default and not balance
    return None if is_default else label_model_named(name, balance)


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
