"""Figures and their titles, as both the terminal and the report show them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from weakly.base.errors import quoted

TITLES = {
    "auc": "AUC",
    "brier": "Brier",
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "threshold": "cut",
    "hamming_loss": "Hamming loss",
    "rules_f1": "rules' F1",
    "f1": "F1",
    "positive_predictive_value": "positive predictive value (precision)",
    "sensitivity": "sensitivity (recall)",
}
BY_POSITIVES = "Estimated from known positives, and not measured on labels"
PER_CLASS = (
    "sensitivity",
    "specificity",
    "positive_predictive_value",
    "negative_predictive_value",
    "f1",
    "auc",
    "prevalence",
    "detection_rate",
    "detection_prevalence",
)
COMPARED = ("accuracy", "balanced_accuracy", "macro_f1", "auc", "brier")
SET_SCORES = ("micro_f1", "macro_f1", "precision", "recall", "exact_match", "hamming_loss")
_NOT_SHARES = ("auc", "average_precision", "threshold", "brier", "kappa")
_MOST_CLASSES = 12  # in a line of shares
_MOST_TABULATED = 50  # classes, in a table of them
_MOST_PREDICTED = 4  # classes, in a table of periods

SETTLING_ANSWERS = 30  # from which the class shares are no guess
LATER = "in later periods"  # the source of an evaluation's estimates, after a backtest
GUESS = "The class shares are a guess."
_ASK = f"weakly fit --ask {SETTLING_ANSWERS}"
_REMEDIES = {
    "command": f"answer {SETTLING_ANSWERS} rows ({_ASK}), or give them (--class-balance)",
    "notebook": f"answer {SETTLING_ANSWERS} rows (suggest_rows, or {_ASK}), or give them "
    "(LabelModel's class_balance)",
    "multi-label notebook": f"answer {SETTLING_ANSWERS} rows (suggest_rows, or {_ASK}), or give "
    "them (class_balance)",
    "workbench": f"teach the model {SETTLING_ANSWERS} rows",
}


def title(key: str) -> str:
    return TITLES.get(key, key.replace("_", " "))


def as_text(value: Any) -> str:
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return "–"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def coverage(n_rules: int, share: float | None) -> str:
    return f"{counted(n_rules, 'rule')} that cover{'s' * (n_rules == 1)} {percent(share)}"


def figure(scores: Mapping[str, Any], key: str) -> str:
    if key in _NOT_SHARES and scores[key] is not None:
        return f"{scores[key]:.3f}"
    return percent(scores[key])


def interval(ends: Sequence[float]) -> str:
    return " to ".join(map(percent, ends))


def telling(ends: Sequence[float] | None) -> str:
    """The interval, or nothing for a given share's, and for the 0 to 1 of an older file."""
    return interval(ends) if ends and 0 < ends[1] - ends[0] < 1 else ""


def within(ends: Sequence[float] | None, name: str = "") -> str:
    return f" ({name}{text})" if (text := telling(ends)) else ""


def about(share: float | None, ends: Sequence[float] | None = None) -> str:
    return percent(share) if share is None else f"about {percent(share)}{within(ends)}"


def p_value(p: float | None) -> str:
    return "–" if p is None else "< 2e-16" if p < 2e-16 else f"{p:.4g}"


def overall(scores: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        ("accuracy", figure(scores, "accuracy")),
        ("95% interval", interval(scores["accuracy_interval"])),
        ("no-information rate", figure(scores, "no_information_rate")),
        ("p, accuracy above that rate", p_value(scores["no_information_p"])),
        ("Cohen's κ", figure(scores, "kappa")),
        ("p, McNemar", p_value(scores["mcnemar_p"])),
        *((title(k), figure(scores, k)) for k in ("balanced_accuracy", "macro_f1", "auc", "brier")),
    ]


def guess(basis: str, reader: str = "command") -> str:
    """The line that says so if the class shares are a guess, with what this reader can do."""
    return f"{GUESS} To settle them, {_REMEDIES[reader]}." if basis == "guess" else ""


def basis_word(basis: str) -> str:
    return {"given": "given", "guess": "guessed"}.get(basis, "estimated")


def balance(shares: Mapping[Any, float], ends: Mapping[Any, Any], basis: str) -> str:
    """The commonest classes' shares, in one line."""
    names = sorted(shares, key=lambda name: -shares[name])[:_MOST_CLASSES]
    parts = [f"{name} {percent(shares[name])}{within(ends.get(name))}" for name in names]
    how = ", with 95% intervals" * any(telling(ends.get(name)) for name in names)
    rest = ", …" * (len(shares) > len(names))
    return f"{basis_word(basis).capitalize()} class balance{how}: {', '.join(parts)}{rest}"


def shares_of_fit(summary: Mapping[str, Any], reader: str = "command") -> Iterator[str]:
    """What a classifier's `summary()` says of the class shares, and of what rests on them."""
    if summary.get("multilabel"):
        yield from _below_class_table(summary, reader)
        return
    basis, found = summary["class_balance_basis"], summary["positives"]
    if found:
        yield assumption(summary, reader)
        yield from chances_of_listing(found["listing"] or [])
        yield f"Share of positives: {share_of_positives(found)}"
        if rates := found["estimates"]:
            keys = "precision", "recall", "f1"
            parts = (f"{title(k)} {about(rates[k], found[f'{k}_interval'])}" for k in keys)
            how = "on later rows than those learnt from" if summary["time"] else "out of fold"
            yield f"Estimated, {how}: {', '.join(parts)}"
        yield from share_doubt(found)
    if not found or len(summary["classes"]) > 2:
        yield balance(summary["class_balance"], summary["class_balance_interval"], basis)
    if line := guess(basis, reader):
        yield line


def of_teacher(teacher: Mapping[str, Any] | None) -> Iterator[str]:
    """What a summary's "teacher" comes to."""
    if teacher is None:
        return
    yield (
        f"This is a fast model, and every figure is its own. Its teacher read "
        f"{teacher['embedded_rows']:,} rows with {teacher['embedding_model']}."
    )
    by_class = {name: x for name, x in teacher["agreement_by_class"].items() if x is not None}
    if by_class:
        least = min(by_class, key=by_class.__getitem__)
        yield (
            f"Out of fold, it agrees with its teacher on {percent(teacher['agreement'])} of the "
            f"labels, and least on {quoted([least])} ({percent(by_class[least])})."
        )


def class_table(summary: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """Of a multi-label `summary()`: the commonest classes, with the columns that it fills."""
    classes = sorted(summary["per_class"], key=lambda each: -each["share"])[:_MOST_TABULATED]
    counts = {"covered": "voted either way", "labels": "labels", "known_positives": "listed"}
    keys = [key for key in counts if summary[key]]
    rows = [
        [
            str(each["class"]),
            "list" if each["basis"] == "known positives" else each["basis"],
            percent(each["share"]),
            "–".join(f"{100 * end:.1f}" for end in each["interval"])
            * bool(telling(each["interval"])),
            f"{each['threshold']:.2f}",
            *(f"{each[key]:,}" for key in keys),
        ]
        for each in classes
    ]
    return ["class", "basis", "share", "interval", "cut", *(counts[key] for key in keys)], rows


def _below_class_table(summary: Mapping[str, Any], reader: str) -> Iterator[str]:
    classes = summary["per_class"]
    if len(classes) > _MOST_TABULATED:
        yield f"… and {len(classes) - _MOST_TABULATED:,} rarer classes."
    yield "Intervals are at 95%. A row gets each class whose probability is above its cut."
    listed = [each for each in classes if each["positives"]]
    yield from dict.fromkeys(
        assumption(each | {"class_balance_basis": each["basis"]}, reader) for each in listed
    )
    for each in listed[:_MOST_CLASSES]:
        lines = chances_of_listing(each["positives"]["listing"] or [])
        yield from (f"{each['class']}: {line}" for line in lines)
    if bounded := [
        each["class"] for each in listed if each["positives"]["prior_kind"] == "at most"
    ]:
        yield (
            f"For {quoted(bounded)}, known positives bound the share only from above: it may be "
            "well below its estimate."
        )
    guessed = [each["class"] for each in classes if each["basis"] == "guess"]
    line = guess("guess", "multi-label notebook" if reader == "notebook" else reader)
    if len(guessed) == len(classes):
        yield line
    elif guessed:
        yield line.replace(GUESS, f"Some class shares are a guess: {quoted(guessed)}.")


def assumption(summary: Mapping[str, Any], reader: str = "command") -> str:
    """What the figures of a fit with known positives rest on."""
    found = summary["positives"]
    line = f"Assumed: {found['sampling']}."
    if found["listing"] or summary["class_balance_basis"] == "labels":
        return line
    how = "`listed_by`" if reader == "notebook" else "--listed-by"
    return f"{line} If the list is not random, these figures are wrong: see {how}."


def chances_of_listing(segments: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """One line for each column, from a summary's "listing"."""
    for column, its in groupby(segments, itemgetter("column")):
        parts = (f"{s['segment']}: {percent(s['chance'])}{within(s['interval'])}" for s in its)
        yield f"Chance that a positive is known, by {column}: {'; '.join(parts)}"


def share_of_positives(found: Mapping[str, Any]) -> str:
    """Of a summary's or an evaluation's "positives"."""
    if found["prior_kind"] == "given":
        return f"{percent(found['prior'])} (as given)"
    return about(found["prior"]) + within(share_ends(found), "95% interval ")


def share_ends(found: Mapping[str, Any]) -> Sequence[float]:
    return found["prior_interval"] or found["share_interval"]


def share_doubt(found: Mapping[str, Any]) -> Iterator[str]:
    """What the interval of the share of positives leaves unsaid."""
    low, high = map(percent, share_ends(found))
    if found["prior_kind"] == "at most":
        yield (
            f"Known positives bound the share only from above: it is at most {high}, "
            "but it and the precision may be well below their estimates."
        )
    elif found["prior_kind"] == "at least":
        yield (
            f"The fit's known positives bound the share only from below: it is at least {low}, "
            "but it and the precision may be well above their estimates."
        )
    elif found.get("share_basis") == "guess":
        yield "That share is a guess, and so is the precision."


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


def is_uneven(scores: Mapping[str, Any]) -> bool:
    """Whether the commonest class is so common that accuracy is mostly about it."""
    counts = [each["rows"] for each in scores["per_class"] if each["rows"]]
    return len(counts) > 1 and max(counts) > 2 * (sum(counts) - max(counts)) / (len(counts) - 1)


def rarest(scores: Mapping[str, Any]) -> int:
    counts = [each["rows"] for each in scores["per_class"]]
    return counts.index(min(counts))


def headline(scores: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The figures that suit the class balance."""
    if is_uneven(scores) and len(scores["per_class"]) == 2:
        rare = scores["per_class"][rarest(scores)]
        return [
            (f"recall of {rare['class']}", figure(rare, "sensitivity")),
            (f"precision of {rare['class']}", figure(rare, "positive_predictive_value")),
            ("AUC", figure(scores, "auc")),
        ]
    first = "macro_f1" if is_uneven(scores) else "accuracy"
    return [(title(key), figure(scores, key)) for key in (first, "balanced_accuracy", "auc")]


def estimates(found: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Of an evaluation's "positives"."""
    new, share = found["new_table"], about(found["prior"], share_ends(found))
    if found["prior_kind"] == "given":
        share = f"{percent(found['prior'])} (given)"
    where = "in its later periods" if found["source"] == LATER else "there"
    rows = [
        (f"known positives, {found['source']}", f"{found['known']:,}"),
        ("recall", percent(found["recall"]) + within(found["recall_interval"])),
        ("share of positives in the fitted table", share),
        (f"precision {where}", about(found["precision"], found["precision_interval"])),
        (f"F1 {where}", about(found["f1"], found["f1_interval"])),
    ]
    if new:
        rows.append(("predicted positive in this table", percent(new["predicted"])))
    if new and new["prior"] is not None:
        here = about(new["prior"], new["prior_interval"])
        rows.append(("share of positives here, if only that changed", here))
    if found["auc"] is not None:
        rows.append(("AUC, known against unlabeled", figure(found, "auc")))
    return rows


def positives_table(found: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """Of a multi-label evaluation's "positives"."""
    rows = [
        [
            *(each["class"], f"{each['known']:,} {each['source']}"),
            percent(each["recall"]) + within(each["recall_interval"]),
            f"{percent(each['prior'])} ({basis_word(each['share_basis'])})",
            about(each["precision"], each["precision_interval"]),
        ]
        for each in found
    ]
    return ["class", "known positives", "recall", "share", "precision"], rows


def at_shares(points: Sequence[Any], shares: Sequence[float]) -> list[Any]:
    """Of a curve's points, the first that reaches each of these shares of the rows."""
    found = (next(at for at, p in enumerate(points) if p["share"] >= s - 1e-9) for s in shares)
    return [points[at] for at in dict.fromkeys(found)]


def cut_table(cuts: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [
            *(percent(each["share"]), f"{each['threshold']:.3f}"),
            *(percent(each["precision"]), percent(each["recall"]), f"{each['lift']:.1f}×"),
        ]
        for each in at_shares(cuts["points"], (0.02, 0.06, 0.1, 0.2, 0.3, 0.5, 1))
    ]
    return ["top rows", "cut", "precision", "recall", "lift"], rows


def confidence_table(points: Sequence[Any]) -> tuple[list[str], list[list[str]]]:
    rows = [
        [percent(each["share"]), f"{each['min_confidence']:.3f}", percent(each["accuracy"])]
        for each in at_shares(points, (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 1))
    ]
    return ["rows decided", "least confidence", "accuracy"], rows
