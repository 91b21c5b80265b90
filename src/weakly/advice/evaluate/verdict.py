"""An evaluation in a few sentences, the most important first."""

from collections.abc import Iterator

from scipy import stats

from weakly.advice.evaluate.estimates import Estimates
from weakly.advice.evaluate.results import Evaluation, ModelScores
from weakly.advice.evaluate.statistics import ClassScores, Scores
from weakly.base.errors import quoted
from weakly.base.metrics import exact_interval
from weakly.base.wording import (
    LATER,
    about,
    interval,
    is_uneven,
    percent,
    rarest,
    share_doubt,
    share_of_positives,
    within,
)

_LEVEL = 0.05  # of the tests
_WIDE = 0.2  # an interval of accuracy that says too little
_MANY = 4  # classes, from which the confusion matrix is hard to take in


def verdict(result: Evaluation, fitted_at_random: bool = False) -> list[str]:
    sentences: list[str] = []
    if scores := result["scores"]:
        sentences += _of_scores(scores)
        sentences += _of_errors(result, scores)
        sentences += _of_comparison(result["comparison"], is_uneven(scores))
    if (found := result["positives"]) and (not scores or found["source"] == "held out"):
        sentences += _of_positives(found)
    if not sentences:
        return [unscored(result["left_out"])]
    if result["left_out"]:
        doubt = " Unless those were drawn at random, the rest are no random sample either."
        sentences.append(
            f"Left out: {result['left_out']:,} labelled rows that the model was fitted on."
            + ("" if fitted_at_random else doubt)
        )
    return sentences


def unscored(left_out: int) -> str:
    if left_out:
        return (
            f"The model was fitted on all {left_out:,} labelled rows, so they can't score it. "
            "Label other rows, drawn at random."
        )
    return (
        "There is nothing to score the model by. Give true labels for a random sample of rows "
        "(--labels), or known positives that it was not fitted on."
    )


def of_votes(coverage: float, agreement: float) -> list[str]:
    """What can be said with no true label."""
    return [
        f"The rules vote on {coverage:.1%} of the rows, and the classifier agrees with their "
        f"verdict on {agreement:.1%} of those.",
        "That is no measure of accuracy, as the rules may be wrong.",
    ]


def _of_scores(scores: Scores) -> Iterator[str]:
    if not is_uneven(scores):
        yield from _of_accuracy(scores)
    elif len(scores["per_class"]) == 2:
        yield from _of_rare_class(scores, scores["per_class"][rarest(scores)])
    else:
        yield from _of_macro_f1(scores)
    low, high = scores["accuracy_interval"]
    if high - low > _WIDE:
        yield "So few labels tell little. Label more rows, drawn at random."


def _of_accuracy(scores: Scores) -> Iterator[str]:
    yield (
        f"The classifier is right on {scores['accuracy']:.1%} of {scores['rows']:,} labelled rows "
        f"(95% interval {interval(scores['accuracy_interval'])})."
    )
    if scores["no_information_rate"] == 1:
        yield "Those rows are all of one class. If they are known positives, pass them as such."
    elif scores["no_information_p"] >= _LEVEL:
        is_above = scores["accuracy"] > scores["no_information_rate"]
        yield (
            f"That is {'not clearly' if is_above else 'no'} better than always guessing the "
            f"commonest class ({scores['no_information_rate']:.1%})."
        )


def _of_rare_class(scores: Scores, rare: ClassScores) -> Iterator[str]:
    name, n_rare, n_rows = quoted([rare["class"]]), rare["rows"], scores["rows"]
    found = round(rare["detection_rate"] * n_rows)
    precision = rare["positive_predictive_value"]
    yield (
        f"The classifier finds {found:,} of the {n_rare:,} labelled rows of {name} (recall "
        f"{found / n_rare:.1%}, 95% interval {interval(exact_interval(found, n_rare))})"
        + (
            "."
            if precision is None
            else f", with a precision of {precision:.1%}, where rows picked at random would give "
            f"{rare['prevalence']:.1%}."
        )
    )
    # Mann and Whitney: the spread of the AUC of a ranking that knows nothing.
    area, spread = rare["auc"] or 0, ((n_rows + 1) / (12 * n_rare * (n_rows - n_rare))) ** 0.5
    if stats.norm.sf(area, 0.5, spread) >= _LEVEL:
        yield f"Its ranking of the rows is not clearly better than chance (AUC {area:.2f})."
    else:
        yield (
            f"It ranks the rows with an AUC of {area:.2f}, so another cut can trade recall for "
            "precision (weakly predict --min-precision, or --top)."
        )
    yield f"Accuracy ({scores['accuracy']:.1%}) says little when one class is this rare."


def _of_macro_f1(scores: Scores) -> Iterator[str]:
    yield (
        f"The classifier has a macro F1 of {scores['macro_f1']:.1%} on {scores['rows']:,} labelled "
        f"rows, and finds {scores['balanced_accuracy']:.1%} of a class on average."
    )
    right = round(scores["accuracy"] * scores["rows"])
    chance = sum(each["prevalence"] * each["detection_prevalence"] for each in scores["per_class"])
    if stats.binom.sf(right - 1, scores["rows"], min(chance, 1)) >= _LEVEL:
        yield "That is not clearly better than chance."
    yield f"The classes are uneven, so accuracy ({scores['accuracy']:.1%}) says less."


def _of_errors(result: Evaluation, scores: Scores) -> Iterator[str]:
    missed = [each["class"] for each in scores["per_class"] if each["sensitivity"] == 0]
    if missed and not (len(result["classes"]) == 2 and is_uneven(scores)):
        yield f"It finds no row of {quoted(missed)}. Add rules or labels for each such class."
    pairs = [
        f"{quoted([each['true']])} for {quoted([each['predicted']])} ({each['rows']:,} rows)"
        for each in result["confused"][:3]
        if each["rows"] > 1
    ]
    if pairs and len(result["classes"]) >= _MANY:
        yield f"Most often it takes {', '.join(pairs)}."
    if decided := result["decided"]:
        right = (
            "" if decided["accuracy"] is None else f", and is right on {decided['accuracy']:.1%}"
        )
        yield (
            f"With its least confidence of {decided['min_confidence']:g}, it decides "
            f"{decided['share']:.1%} of the rows{right}. The other figures give every row a class."
        )


def _of_comparison(comparison: list[ModelScores], by_f1: bool) -> Iterator[str]:
    """By the measure that the verdict leads with."""
    if not comparison:
        return
    own, *others = comparison
    measure = "macro F1" if by_f1 else "accuracy"

    def score(each: ModelScores) -> float:
        return each["macro_f1"] if by_f1 else each["accuracy"]

    def is_clear(each: ModelScores) -> bool:
        return (p := each["macro_f1_p"] if by_f1 else each["p"]) is not None and p < _LEVEL

    better = [each for each in others if score(each) > score(own)]
    for each in better:
        doubt = "" if is_clear(each) else ", which could be chance"
        figures = f"{score(own):.1%} against {score(each):.1%}"
        yield f"It loses to {_named(each)} on {measure}: {figures}{doubt}."
    if not better:
        figures = " and ".join(f"{_named(each)} ({score(each):.1%})" for each in others)
        how = "beats" if all(map(is_clear, others)) else "is at least level with"
        yield f"On {measure} it {how} {figures}."
    elif clear := [each for each in better if is_clear(each)]:
        best = max(clear, key=score)
        if (best["auc"] or 0) < (own["auc"] or 0):
            yield "But it ranks the rows better, so try another cut or a few labels first."
        else:
            yield f"Check that the features include what the rules read, or use {_named(best)}."


def _named(baseline: ModelScores) -> str:
    return baseline["model"].replace("label", "the label")


def _of_positives(found: Estimates) -> Iterator[str]:
    where = "out of fold in the fit" if found["source"] == "out of fold" else found["source"]
    yield (
        f"The classifier finds {found['recall']:.1%} of {found['known']:,} known positives, "
        f"{where}{within(found['recall_interval'], '95% interval ')}."
    )
    precision = about(found["precision"], found["precision_interval"])
    whose = f"the precision {LATER}" if found["source"] == LATER else "so the precision"
    yield f"In the fitted table the share of positives is {share_of_positives(found)}" + (
        "." if found["precision"] is None else f", and {whose} is {precision}."
    )
    yield from share_doubt(found)
    if new := found["new_table"]:
        yield f"This is another table, where it calls {new['predicted']:.1%} of the rows positive."
        here, kind = about(new["prior"], new["prior_interval"]), found["prior_kind"]
        if new["prior"] is None:
            yield "Its share of positives is not known, and its precision depends on that."
            here = f"{kind} {percent(new['prior_interval'][kind == 'at most'])}"
        yield (
            f"If only the share of positives has changed, that is {here} here. The precision "
            "rises and falls with it."
        )
    if by := found["listed_by"]:
        yield f"Known positives are weighted for a list that depends on {quoted(by)}, and no more."
    else:
        yield (
            "That holds only if the known positives are a random sample of all positives. "
            "If they are not, fit with --listed-by."
        )
    if found["source"] == "held out" and found["left_out"]:
        yield f"Left out: {found['left_out']:,} known positives that the model was fitted on."
