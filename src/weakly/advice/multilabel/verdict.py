"""A multi-label evaluation in a few sentences, the most important first."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from weakly.advice.evaluate.estimates import Estimates
from weakly.advice.evaluate.paired import LEVEL
from weakly.advice.evaluate.verdict import unscored
from weakly.advice.multilabel.results import AllScores, ClassResult, MultiLabelEvaluation
from weakly.base.errors import quoted
from weakly.base.wording import interval, percent, title

_WIDE = 0.2  # an interval of micro F1 that says too little
_FEW = 10  # labelled rows of a class
_NAMED = 5  # classes in a sentence


def verdict(result: MultiLabelEvaluation) -> list[str]:
    sentences: list[str] = []
    if scores := result["scores"]:
        sentences += _of_scores(scores)
        if result["comparison"]:
            sentences += _of_rules(scores, result["comparison"][1], scores["per_class"])
        sentences += _of_classes(scores["per_class"])
    found = [each for each in result["positives"] if not scores or each["source"] == "held out"]
    if found:
        sentences += _of_positives(found)
    if sentences and (n_rows := result["left_out"]):
        sentences.append(f"Left out: the labels that the model was fitted on, of {n_rows:,} rows.")
    return sentences or [unscored(result["left_out"])]


def named(classes: Sequence[Any]) -> str:
    """A few by name, and how many more."""
    rest = len(classes) - _NAMED
    return quoted(classes[:_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def _of_scores(scores: AllScores) -> Iterator[str]:
    if scores["micro_f1"] is None:
        yield f"None of the {scores['rows']:,} labelled rows has a class or gets one."
        return
    low, high = scores["micro_f1_interval"]
    yield (
        f"On {scores['rows']:,} labelled rows the classifier has a micro F1 of "
        f"{percent(scores['micro_f1'])} (95% interval {interval([low, high])}) and a macro F1 of "
        f"{percent(scores['macro_f1'])} ({interval(scores['macro_f1_interval'])})."
    )
    yield f"{percent(scores['exact_match'])} of those rows get exactly their classes."
    if high - low > _WIDE:
        yield "So few labels tell little. Label more rows, drawn at random."
    if all(each["rows"] == each["labelled"] for each in scores["per_class"]):
        yield (
            "No row is known to lack a class, so the precision means nothing. If these are "
            "known positives, pass them as such."
        )


def _of_rules(
    own: Mapping[str, Any], rules: Mapping[str, Any], per_class: list[ClassResult]
) -> Iterator[str]:
    for key in "micro_f1", "macro_f1":
        if (p := rules[f"{key}_p"]) is not None:
            gap, doubt = own[key] - rules[key], ", which could be chance" * (p >= LEVEL)
            how = "beats" if gap > 0 else "loses to" if gap else "is level with"
            yield (
                f"It {how} the rules themselves on {title(key)}: {percent(own[key])} against "
                f"{percent(rules[key])}{doubt if gap else ''}."
            )
    gaps = [((each["f1"] or 0) - (each["rules_f1"] or 0), each) for each in per_class]
    worse = [each for gap, each in sorted(gaps, key=lambda pair: pair[0]) if gap < 0]
    clear = [each["class"] for each in worse if (each["rules_p"] or 1) < LEVEL]
    if clear:
        yield (
            f"It loses to the rules on {named(clear)}. Try another cut or a few labels for each "
            "such class, and check that the features include what the rules read."
        )
    if unclear := [each["class"] for each in worse if each["class"] not in clear]:
        yield f"It is behind the rules on {named(unclear)}, but that could be chance."


def _of_classes(per_class: list[ClassResult]) -> Iterator[str]:
    if missed := [each["class"] for each in per_class if each["recall"] == 0]:
        yield f"It finds no row of {named(missed)}. Add rules or labels for each such class."
    if few := [each["class"] for each in per_class if 0 < each["rows"] < _FEW]:
        yield f"Under {_FEW} labelled rows have {named(few)}, so those figures are rough."
    if absent := [each["class"] for each in per_class if each["f1"] is None]:
        yield f"Macro F1 leaves out {named(absent)}, which no labelled row has or gets."
    if wrong := [each["class"] for each in per_class if each["predicted"] and not each["rows"]]:
        yield f"Macro F1 counts 0 for {named(wrong)}, which some labelled rows get and none has."


def _of_positives(found: list[Estimates]) -> Iterator[str]:
    for source in dict.fromkeys(each["source"] for each in found):
        own = [each for each in found if each["source"] == source]
        where = "out of fold in the fit" if source == "out of fold" else source
        n_known = sum(each["known"] for each in own)
        recall = sum(each["recall"] * each["known"] for each in own) / n_known
        yield (
            f"The classifier finds {recall:.1%} of {n_known:,} known positives of "
            f"{named([each['class'] for each in own])}, {where}."
        )
    if guessed := [each["class"] for each in found if each["share_basis"] == "guess"]:
        yield f"The share of {named(guessed)} is a guess, and so is the precision."
    if bounded := [each["class"] for each in found if each["prior_kind"] == "at most"]:
        yield (
            f"Known positives bound the share of {named(bounded)} only from above, so it and the "
            "precision may be well below their estimates."
        )
    if any(each["new_table"] for each in found):
        yield "This is another table. The shares and the precision are those of the fitted one."
    if not all(each["listed_by"] for each in found):
        yield (
            "That holds only if each class's known positives are a random sample of its rows. "
            "If they are not, fit with --listed-by."
        )
    if n_fitted := sum(each["left_out"] for each in found if each["source"] == "held out"):
        yield f"Left out: {n_fitted:,} known positives that the model was fitted on."
