"""One fit, from the user's arguments to the fitted attributes of a `WeakClassifier`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from sklearn.base import clone

from weakly import progress
from weakly.errors import WeaklyError, quoted, warn
from weakly.labels import LabelModel
from weakly.names import as_list, classes_in, fold
from weakly.tables import Table, kind_of, open_table
from weakly.tables.view import matching
from weakly.training import checks, columns, inputs
from weakly.training.classes import (
    as_labels,
    classes_of,
    labels_reader,
    settle_classes,
    typed_classes,
)
from weakly.training.rows import RowCounts, Sample, census, evidence
from weakly.training.teacher import Teacher
from weakly.votes import Evidence, Votes, summarize


class Gathered:
    """The table, rules, labels and positives of a fit, as blocks of `Rows`."""

    def __init__(
        self,
        settings: Any,
        table: Table,
        y: Any,
        votes: Votes | None,
        positives: Any,
        answers: Mapping[int, Any],
        embedder: Any,
    ) -> None:
        rules = settings.rules
        if rules is not None and embedder is not None:
            rules = rules.using(embedder)
        if isinstance(positives, str) and not matching(positives, table.columns):
            positives = Path(positives) if Path(positives).exists() else positives
        y = y if y is None or isinstance(y, str) else as_labels(y)
        named = votes.classes if votes is not None else rules.classes if rules else settings.classes
        if named is None:
            typed_in = typed_classes(classes_in(answers.values()))
            named = typed_in if y is None else classes_of(y, table)
        self.classes, self.positive = settle_classes(
            as_list(named), settings.pos_label, positives is not None
        )
        roles = {
            "holds the labels": y,
            "marks the positives": positives,
            "is the id": settings.id_column,
        }
        wanted, self.skipped = columns.candidates(table, settings, roles)
        if rules is not None:
            rules.prepare(table)
        readers = {"votes": inputs.votes_reader(rules, votes, table)}
        if y is not None:
            readers["y"] = labels_reader(y, self.classes, table)
        if answers:
            codes = inputs.class_codes(list(answers.values()), self.classes, "`answers`")
            if not all(0 <= row < table.height for row in answers):
                raise WeaklyError(f"`answers` names a row outside 0 to {table.height - 1}.")
            readers |= inputs.with_answers(readers.get("y"), dict(zip(answers, codes, strict=True)))
        self.further: Table | None = None
        if inputs.is_table(positives):
            readers["listed"] = self._take_positives(positives, table, settings.id_column, wanted)
        elif positives is not None:
            readers["listed"] = inputs.mask_reader(positives, table)

        self.meaningful = {*(rules.strings if rules else ()), *map(str, self.classes)}
        view = table.view(wanted, self.meaningful)
        maker = inputs.RowMaker(
            view, {name: read for name, read in readers.items() if read}, self.classes
        )
        progress.begin("Applying rules" if rules else "Reading")
        self.blocks = table.blocks.map(maker).keep()
        if self.further is not None:
            if votes is not None:
                raise WeaklyError(
                    "`votes` has none for the further positives. Give a mask instead."
                )
            self._add_further(self.further, table, rules)
        self.census: RowCounts = self.blocks.sum(census)
        if self.positive is not None and not self.census.listed:
            raise WeaklyError("There are no known positives: none is marked, and none is listed.")

    def _take_positives(
        self, positives: Any, table: Table, id_column: str | None, wanted: dict[str, str]
    ) -> inputs.Reader | None:
        options = replace(table.options, types={})
        further = open_table(positives, [id_column] if id_column else table.columns, options)
        if not further.height:
            raise WeaklyError("There are no known positives: their table has no rows.")
        only = further.columns[0] if len(further.columns) == 1 else None
        if id_column is None and only is not None and len(wanted) > 1:
            id_column = table.find(only)
            warn(f"The positives have the one column {only!r}, which is taken for an id.")
            wanted.pop(id_column, None)
            self.skipped[id_column] = "is the id"
        reader, n_listed = None, further.height
        if id_column is not None:
            reader, further = inputs.match_ids(table, further, id_column)
        if any(matching(name, further.columns) for name in wanted):
            self.further = further if further.height else None
        elif reader is None:
            raise WeaklyError(f"The positives have none of the columns {quoted(wanted)}.")
        elif further.height == n_listed:
            raise WeaklyError(
                f"None of the positives' ids is in column {id_column!r} of the table."
            )
        elif further.height:
            strays = quoted(further.column(str(id_column)), 3)
            warn(f"{further.height} positives are left out: the table lacks their ids ({strays}).")
        return reader

    def _add_further(self, further: Table, table: Table, rules: Any) -> None:
        held = pl.concat(block.frame for block in further.blocks)
        absent = [name for name in table.columns if not matching(name, held.columns)]
        further = further.with_rows(held.with_columns(pl.lit(None).alias(n) for n in absent))
        schema = self.blocks.map(lambda rows: rows.features.schema).first()
        kinds = {name: kind_of(dtype) for name, dtype in schema.items()}
        reader = inputs.votes_reader(rules, None, further)
        view = further.view(kinds, self.meaningful)
        maker = inputs.RowMaker(
            view, {"votes": reader} if reader else {}, self.classes, table.height
        )
        self.blocks = self.blocks.plus(maker(further.blocks.first()))


def fit_teacher(
    given: Any, gathered: Gathered, sample: Sample
) -> tuple[Teacher, Any, list[dict[str, Any]] | None]:
    """A teacher and, if there are votes, the fitted label model and the per-rule table."""
    classes, positive, counts = gathered.classes, gathered.positive, gathered.census
    if sample.rows.votes is None:
        missing = sorted(set(range(len(classes))) - set(sample.rows.y) - {positive})
        if missing:
            warn(f"No row is labelled {quoted(classes[c] for c in missing)}. Label a few.")
        return Teacher(len(classes), positive), None, None
    if not counts.covered:
        raise WeaklyError("No rule voted on any row. See which columns they read: weakly rules.")

    progress.begin("Fitting the label model")
    informed = gathered.blocks.map(partial(evidence, positive)).keep()
    blocks = informed.map(lambda block: Evidence(block.votes, counted=block.counted))
    schema = blocks.sum(lambda block: block.votes.schema)
    summary = summarize(blocks)
    in_sample = sample.rows.votes.on(schema)
    checks.check_rules(summary, in_sample[sample.random], counts.covered / counts.in_table)
    if positive is not None:
        checks.check_listed(in_sample, sample.rows.listed, sample.random, positive)
    # The teacher learns from labels and positives itself, and must not meet them twice.
    given = LabelModel() if given is None else given
    blind = label_model = clone(given, safe=False)
    if not hasattr(blind, "fit_blocks"):  # a user's own, which needs only fit and predict_proba
        blind.fit(in_sample[sample.random])
    else:
        blind.fit_blocks(blocks)
        if counts.labelled or counts.listed:
            label_model = clone(given).fit_blocks(informed)

    otherwise = getattr(label_model, "otherwise", None)
    otherwise = schema.otherwise if otherwise is None else otherwise
    cast = checks.column_counts(blocks.map(lambda block: block.votes), schema)
    silent = [name for name in checks.silent_classes(schema, cast) if fold(name) != fold(otherwise)]
    is_list = (
        otherwise is None and len(silent) == 1 and not (len(classes) > 2 and schema.against.any())
    )
    if is_list:
        otherwise = silent[0]
        warn(
            f"No rule votes for {otherwise!r}, so rows with no vote are taken to be mostly that, "
            f"and the rules as an incomplete list of the rest. A rule for {otherwise!r} would help."
        )
    elif silent:
        warn(f"No rule votes for {quoted(silent)}. Add a rule or a few labels for each such class.")
    default = None if otherwise is None else int(inputs.class_codes([otherwise], classes, "")[0])
    teacher = Teacher(len(classes), positive, blind, schema, default, is_list)
    return teacher, label_model, summary.to_dicts()
