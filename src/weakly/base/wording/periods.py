"""The figures of a fit with a time column."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from weakly.base.wording.figures import percent, title, within

_MOST_PREDICTED = 4  # classes, in a table of periods
LATER = "in later periods"  # the source of an evaluation's estimates, after a backtest


def period_note(time: Mapping[str, Any]) -> str:
    note = "Each period is scored by a fit on the rows before it. Random folds mix all times."
    note += " Known rows are those on a list or with a label."
    if _has(time, "recall"):
        note += f" Recall and precision are of class {time['class']!r}, with 95% intervals."
    return note


def period_table(time: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """Of a summary's "time", with only the columns that its sources fill."""
    later, name = time["later"], time["class"]
    keys = [key for key in ("recall", "precision", "accuracy") if _has(time, key)]
    shown = [name]
    if name is None:
        shares = later["predicted"] or {}
        shown = sorted(shares, key=lambda each: -shares[each])[:_MOST_PREDICTED]

    def row(span: str, each: Mapping[str, Any]) -> list[str]:
        predicted = (percent((each["predicted"] or {}).get(c)) for c in shown)
        rates = (_briefly(each[key], each[f"{key}_interval"]) for key in keys)
        return [span, f"{each['rows']:,}", f"{each['known']:,}", *predicted, *rates]

    rows = [row(_span(each), each) for each in time["periods"]]
    if len(rows) > 2:
        is_short = later["last"] != time["periods"][-1]["last"]
        rows.append(row(f"later, to {later['last']}" if is_short else "all later", later))
    rows.append(row("random folds", time["random_folds"]))
    return [time["column"], "rows", "known", *(f"predicted {c}" for c in shown), *keys], rows


def _briefly(share: float | None, ends: Sequence[float]) -> str:
    return "–" if share is None else f"{share:.0%} ({100 * ends[0]:.0f}–{100 * ends[1]:.0f})"


def _has(time: Mapping[str, Any], key: str) -> bool:
    return any(each[key] is not None for each in (time["later"], time["random_folds"]))


def _span(period: Mapping[str, Any]) -> str:
    ends = dict.fromkeys([period["first"], period["last"]])
    return " to ".join(str(round(each, 4) if isinstance(each, float) else each) for each in ends)


def of_periods(time: Mapping[str, Any] | None) -> Iterator[str]:
    """What a summary's "time" comes to, beside what `shares_of_fit` says of known positives."""
    if time is None:
        return
    later, folds = time["later"], time["random_folds"]

    def rate(key: str) -> str:
        return percent(later[key]) + within(later[f"{key}_interval"])

    if later["accuracy"] is not None:
        yield (
            f"By {later['labels']:,} labels of later rows than those learnt from, the accuracy is "
            f"{rate('accuracy')}."
        )
        if later["prior"] is None and later["recall"] is not None:
            precision = f", and the precision {rate('precision')}" * (
                later["precision"] is not None
            )
            yield f"For class {time['class']!r} the recall is {rate('recall')}{precision}."
    elif later["recall"] is None:
        yield (
            "Nothing has checked the predictions for later periods. Label random rows of those "
            "periods (--labels)."
        )
    where, keys = "on later rows", time["far_below"]
    if not keys:
        where, keys, later = "in the last period", time["last_far_below"], time["periods"][-1]
    if keys:
        gaps = (f"{title(key)} {percent(later[key])} against {percent(folds[key])}" for key in keys)
        yield (
            f"The figures are far worse {where} than by random folds: {', '.join(gaps)}. Either "
            "the data change with time, and need frequent refits, or the earlier rows were too few."
        )
