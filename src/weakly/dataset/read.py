"""The table of a fit and all that is known of its rows, as blocks of `Rows`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

from weakly.base.errors import WeaklyError, warn
from weakly.compute import progress
from weakly.compute.blocks import Blocks
from weakly.dataset import columns, known
from weakly.dataset.known import Arguments
from weakly.dataset.labels.classes import as_labels, warn_of_order
from weakly.dataset.lists import external_rows
from weakly.dataset.readers import RowMaker, group_reader, votes_reader, weight_reader
from weakly.dataset.rows import RowCounts, Rows, census, is_drawn
from weakly.dataset.times import time_reader, times_of_list
from weakly.embeddings import Embedder, load_embedder, warn_if_slow
from weakly.rules import Rules
from weakly.settings import Settings
from weakly.tables import Reader, Table, open_table
from weakly.votes import Votes


@dataclass(frozen=True)
class Dataset:
    table: Table
    classes: list[Any]  # sorted
    positive: int | None  # the class that known positives are, and known negatives are not
    blocks: Blocks[Rows]
    counts: RowCounts
    skipped: dict[str, str]  # the columns that can't be features, with the reasons
    not_missing: set[str]  # text that is never taken for a missing value
    embedder: Embedder | None
    rules: Rules | None  # as they ran on this table, with the replies to their prompts
    is_pandas: bool
    is_thinned: bool  # whether `blocks` hold only the rows that a fast fit may embed


def read_dataset(settings: Settings, given: Arguments) -> Dataset:
    given = _checked(settings, given)
    rules, embedder = settings.rules, _embedder_of(settings)
    by_reason = {
        "holds the groups": given.groups,
        "holds the weights": given.sample_weight,
        "is the id": settings.id_column,
        "holds the time": settings.time_column,
    }
    roles = {name: why for why, name in by_reason.items() if isinstance(name, str)}
    told = given.y, given.answers, given.positives, given.negatives
    named = [*(rules.columns if rules else ()), *roles, *(n for n in told if isinstance(n, str))]
    table = open_table(given.X, named, None, given.client)
    if table.height < 2:
        raise WeaklyError(f"{table.name} has {table.height} sample(s): too few rows to fit.")
    read_known = known.several_a_row if settings.multilabel else known.one_a_row
    classes, positive, lists, readers, label_roles = read_known(settings, given, table)
    roles = label_roles | roles | {name: why for each in lists for name, why in each.roles.items()}
    wanted, skipped = columns.candidates(table, settings, roles)
    if rules is not None:
        rules = rules.using(embedder).for_run(table)
    not_missing = {*(rules.strings if rules else ()), *map(str, classes)}
    readers |= _other_readers(settings, given, table)
    readers["votes"] = votes_reader(rules or None, given.votes, table)
    maker = RowMaker(table.view(wanted, not_missing), readers, classes, settings.multilabel)
    chance = settings.rows_to_embed / table.height
    embedded = rules.embedded_columns if rules else []
    if is_thinned := bool(settings.fast and embedded and chance < 1):
        maker = replace(maker, wanted=partial(is_drawn, chance=chance, seed=settings.random_state))
    elif embedded and embedder is not None and not settings.fast:
        view = table.view({embedded[0]: "prose"})
        warn_if_slow(embedder, table, lambda frame: view(frame).to_series().cast(str))
    progress.begin("Applying rules" if rules else "Reading")
    blocks, place = table.blocks.map(maker).keep(), table.height
    for each in lists:
        if (external := each.usable_rows(wanted, any)) is not None:
            if given.votes is not None:
                raise WeaklyError(f"`votes` has none for the further {each.name}. Give a mask.")
            if each.name == "positives":
                columns.check_listed_by(settings, external)
            schema = blocks.map(lambda rows: rows.features.schema).first()
            rows = external_rows(each, external, table, schema, not_missing, rules, classes, place)
            if (column := settings.time_column) is not None:
                like = blocks.map(attrgetter("time.dtype")).first()
                rows = rows._replace(time=times_of_list(each.name, external, column, table, like))
            blocks, place = blocks.plus(rows), place + external.height
    counts = blocks.sum(census)
    if is_thinned:
        warn(
            "`similar_to` embeds each row that it reads. So for a fast model the rules ran on "
            f"{counts.in_table:,} of {table.height:,} rows, and their figures are of those."
        )
        counts = counts.scaled_to(table.height)
    for name, count in ("positives", counts.listed), ("negatives", counts.negatives):
        if getattr(given, name) is not None and not count:
            raise WeaklyError(f"There are no known {name}: none is marked, and none is listed.")
    found = table, classes, positive, blocks, counts, skipped, not_missing, embedder, rules
    return Dataset(*found, hasattr(given.X, "iloc"), is_thinned)


def _checked(settings: Settings, given: Arguments) -> Arguments:
    """The same, with votes as `Votes`, labels as lists, and no answers as None."""
    rules, y, votes, answers = settings.rules, given.y, given.votes, given.answers
    for name in "positives", "negatives", "answers", "groups", "sample_weight":
        warn_of_order(getattr(given, name), given.X, name)
    if isinstance(answers, Mapping):
        answers = dict(answers) or None
    elif not (answers is None or isinstance(answers, str) or settings.multilabel):
        answers = as_labels(answers)
    if rules is not None and rules.multilabel and not settings.multilabel:
        raise WeaklyError("The rules say `multilabel = true`, so use WeakMultiLabelClassifier.")
    if rules and votes is not None:
        raise WeaklyError("Give rules or votes, not both. A `votes_in` rule can read a column.")
    if all(each is None for each in (rules, y, votes, answers, given.positives, given.negatives)):
        raise WeaklyError(
            "There is nothing to learn from. Without rules, votes or positives, the fit "
            "requires y to be passed, but the target y is None."
        )
    has_lists = given.positives is not None or given.negatives is not None
    if settings.prior is not None and not has_lists:
        raise WeaklyError("`prior` is the share of positives. With none, give a class balance.")
    if settings.listed_by and given.positives is None:
        raise WeaklyError(
            "`listed_by` says how the known positives were listed, and there are none."
        )
    if votes is not None and not isinstance(votes, Votes):
        votes = Votes.from_matrix(votes, settings.classes if rules is None else rules.classes)
    y = y if y is None or isinstance(y, str) or settings.multilabel else as_labels(y, given.X)
    return given._replace(y=y, votes=votes, answers=answers)


def _other_readers(settings: Settings, given: Arguments, table: Table) -> dict[str, Reader | None]:
    readers: dict[str, Reader | None] = {}
    if given.sample_weight is not None:
        readers["weight"] = weight_reader(given.sample_weight, table)
    if (groups := settings.id_column if given.groups is None else given.groups) is not None:
        readers["group"] = group_reader(groups, table)
    if settings.time_column is not None:
        readers["time"] = time_reader(table, settings.time_column)
    return readers


def _embedder_of(settings: Settings) -> Embedder | None:
    """The embedding model that the settings name or the rules need."""
    if settings.embeddings not in (None, False):
        return load_embedder(settings.embeddings)
    is_needed = settings.rules is not None and settings.rules.needs_embeddings
    return load_embedder() if is_needed else None
