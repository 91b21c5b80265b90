"""The columns and words behind each row's score, by name."""

from typing import Any, NamedTuple, TypedDict, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakly.features import Encoder
from weakly.features.text import Text
from weakly.predictor.contributions import Explainable, class_scores, contributions
from weakly.predictor.drift import Profile
from weakly.predictor.predictor import Predictor

FOR_YES = np.array([-1.0, 1.0])  # the contrast of a yes/no model: the log odds of yes
_NEGLIGIBLE = 1e-6  # an amount that is only rounding
_PAIRS = 16  # of orders, for a single row of a model that can only be sampled
_SPARE = 3  # candidates for each reason, since some will only repeat another's word


def explainable(encoder: Encoder, profile: Profile | None, X: Any) -> Explainable:
    """Each word counts alone, and the features of any other column together."""
    average, group = np.zeros(X.shape[1]), np.arange(X.shape[1])
    if profile is not None:
        average[: len(profile.means)] = profile.means
    firsts: dict[tuple[str, bool], int] = {}
    for span in encoder.spans:
        if span.kind != "text":
            key = span.column, span.kind == "embedding"
            group[span.start : span.stop] = firsts.setdefault(key, span.start)
    return Explainable(X, average, group)


def against_rivals(predictor: Predictor, proba: NDArray, codes: NDArray) -> NDArray:
    """Rows × classes: 1 for the class in `codes`, and −1 for the one that would be picked next."""
    rows, contrast = np.arange(len(proba)), np.zeros(proba.shape)
    contrast[rows, codes] = 1
    contrast[rows, np.where(contrast, -1, proba * predictor.decision.weights).argmax(axis=1)] = -1
    return contrast


def amounts(
    predictor: Predictor, typed: pl.DataFrame, rows: Explainable, contrast: NDArray, pairs: int = 1
) -> pl.DataFrame:
    """One line for each word or column of each row: its `column`, `kind`, `name` and `amount`."""
    found = contributions(predictor, rows, contrast, pairs).tocoo()
    features, first, index = np.unique(found.col, return_index=True, return_inverse=True)
    witnesses = typed[np.unique(found.row[first])]  # a word is named from a row that holds it
    lines = _described(predictor.encoder, witnesses, features)[index].with_columns(
        row=pl.Series(found.row, dtype=pl.UInt32), amount=pl.Series(found.data, dtype=pl.Float64)
    )
    if (unread := predictor.encoder.unread(rows.X)).any():
        is_unread = pl.lit(unread[found.row]) & (pl.col("kind") == "embedding")
        name = pl.when(is_unread).then(pl.col("column") + " is blank or gibberish")
        lines = lines.with_columns(name=name.otherwise("name"))
    if not (texts := predictor.encoder.texts):
        return lines
    words = pl.concat(_words_by_alias(part, typed) for part in texts)
    return (
        lines.join(words, ["row", "column", "name"], "left", maintain_order="left")
        .with_columns(name=pl.coalesce("word", "name"))
        .group_by("column", "kind", "name", "row", maintain_order=True)
        .agg(pl.sum("amount"))
    )


def _described(encoder: Encoder, typed: pl.DataFrame, features: NDArray) -> pl.DataFrame:
    names = encoder.describe(typed)
    lines = [names[at] if names else (None, f"feature {at}") for at in features.tolist()]
    described = pl.DataFrame(lines, dict.fromkeys(["column", "name"], pl.String), orient="row")
    # A user's own transformer has no spans, and only "passthrough" keeps the columns as they are.
    kinds = [span.kind for span in encoder.spans]
    kinds.append("number" if isinstance(encoder.transformer, str) and names else "other")
    span = np.searchsorted([span.stop for span in encoder.spans], features, "right")
    return described.with_columns(kind=pl.Series(kinds).gather(span))


def _words_by_alias(part: Text, typed: pl.DataFrame) -> pl.DataFrame:
    aliases = part.aliases(typed[part.column].cast(pl.String).fill_null(""))
    return aliases.unique(["row", "name"], keep="first").with_columns(column=pl.lit(part.column))


def reasons(lines: pl.DataFrame, typed: pl.DataFrame, n: int) -> list[pl.Series]:
    """Of `amounts`, the `n` largest in each row, in words. Null once none is left in favour."""
    lines = lines.filter(pl.col("amount") > _NEGLIGIBLE)
    rank = pl.int_range(pl.len()).over("row")
    lines = lines.sort("row", -pl.col("amount"), maintain_order=True).filter(rank < _SPARE * n)
    lines = worded(
        _without_repeats(lines).with_columns(rank=rank).filter(pl.col("rank") < n), typed
    )
    blank = pl.Series(dtype=pl.String).extend_constant(None, len(typed))
    ranked = (lines.filter(rank=number) for number in range(n))
    return [blank.clone().scatter(each["row"], each["reason"]) for each in ranked]


def _without_repeats(lines: pl.DataFrame) -> pl.DataFrame:
    """After "check out", neither "check" nor "out now" is a further reason."""
    lines = lines.with_row_index("line")
    words = lines.filter(kind="text").with_columns(pl.col("name").str.split(" ").list.unique())
    repeats = words.explode("name").filter(~pl.struct("row", "column", "name").is_first_distinct())
    return lines.join(repeats, "line", "anti", maintain_order="left")


def worded(lines: pl.DataFrame, typed: pl.DataFrame) -> pl.DataFrame:
    """Add each line's `reason`, such as "age = 61", "job is missing" or "text: refund"."""
    reason = lines["name"].clone()
    for (column, kind), same in lines.with_row_index("at").group_by("column", "kind"):
        if kind == "text":
            reason.scatter(same["at"], f"{column}: " + same["name"])
        elif kind in ("number", "category"):
            said = f"{column} = " + _shown(typed[str(column)].gather(same["row"]))
            reason.scatter(same["at"], said.fill_null(f"{column} is missing"))
    # A category's amount stands under its first level, whose name would mislead.
    name = pl.when(kind="category").then("reason").otherwise("name")
    return lines.with_columns(reason=reason).with_columns(name=name)


def _shown(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        cells = cells.cast(pl.Float64)
        rounded = cells.round(2).zip_with(cells.abs() >= 100, cells.round_sig_figs(4))
        return rounded.cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("polars")
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%Y-%m-%d %H:%M").str.strip_suffix(" 00:00")
    return cells.cast(pl.String).str.strip_chars().replace("", None)


class Contribution(TypedDict):
    column: str | None
    name: str
    amount: float


class Explained(NamedTuple):
    """`base`, the average row's score, plus the amounts is the row's score."""

    base: float
    features: list[Contribution]  # the weightiest first
    linear: bool  # whether the score runs straight from the average row to this one


def explained(
    predictor: Predictor, profile: Profile | None, typed: pl.DataFrame, X: Any, contrast: NDArray
) -> Explained:
    """All the amounts of a single row, for `class_scores @ contrast`."""
    rows = explainable(predictor.encoder, profile, X)
    lines = worded(amounts(predictor, typed, rows, contrast[None], _PAIRS), typed)
    lines = lines.filter(pl.col("amount") != 0).sort(-pl.col("amount").abs(), maintain_order=True)
    steps = [rows.average_row * (1 - far) + X * far for far in (0.25, 0.5, 0.75)]
    path = [class_scores(predictor, each)[0] @ contrast for each in (rows.average_row, *steps)]
    is_straight = np.allclose(np.diff(path), np.diff(path).mean(), atol=1e-4)
    features = cast(list[Contribution], lines.select("column", "name", "amount").to_dicts())
    return Explained(float(path[0]), features, bool(is_straight))
