"""Cuts, training labels and reasons: python benchmarks/decisions.py DATA [--only PART]

precision: A set is fitted on at most 4,000 rows, with its votes or 100 known positives, and with
    200 random labels, in each of a few draws. `min_precision=0.8` is then judged on all its other
    rows. With more than two classes, that is the accuracy on the decided rows. A draw tests the
    cut only if one is possible (some cut that takes 2% of those rows gives 0.8) and needed (taking
    them all does not). "Counted" is the lowest cut at which 80% of out-of-fold labels are right.
labels: The set's metric for `soft_labels` on the fitted rows that have no given label, against
    the label model alone, with the same labels; then the accuracy of the more confident half.
speed: CPU time of predictions, and of three reasons for each row.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from common import RulesSet, brier, load_rules_set, print_table, score

import weakly as wk
from weakly.dataset.known_rows import Origin

WANTED, LOW, HIGH = 0.8, 0.75, 0.9
ROWS, LABELS = 4_000, 200
WITH_RULES = ["census", "hausa", "mushroom", "semeval", "sms", "trec", "youtube"]
WITH_POSITIVES = ["adult", "credit", "letter", "magic", "phishing", "sms", "spambase"]


class Split(NamedTuple):
    name: str
    table: pl.DataFrame  # of features, to fit
    truth: np.ndarray
    given: dict  # the votes or known positives
    new: pl.DataFrame  # the other rows, with their `label`

    def fit(self, labelled: np.ndarray | None = None) -> wk.WeakClassifier:
        y = None if labelled is None else np.where(labelled, self.truth.astype(object), None)
        return wk.WeakClassifier().fit(self.table, y, **self.given)


def split(folder: Path) -> Split:
    train = pl.read_parquet(folder / "train.parquet").sample(fraction=1, shuffle=True, seed=0)
    size = min(ROWS, len(train) // 2)
    train, rest, truth = train[:size], train[size:], train["label"][:size].to_numpy()
    features = train.select(pl.exclude("label", "^(lf|gold|known)_.*$")).columns
    if folder.parent.name == "rules":
        classes = range(load_rules_set(folder).n_classes)
        given = {"votes": wk.Votes.from_matrix(train.select("^lf_.*$"), classes)}
    else:
        given = {"positives": (truth == 1) & ((truth == 1).cumsum() <= 100)}
        test = pl.read_parquet(folder / "test.parquet")
        rest = pl.concat([rest.select(test.columns), test])
    name = f"{folder.name} ({folder.parent.name})"
    return Split(name, train.select(features), truth, given, rest.select(*features, "label"))


def splits(data: Path) -> Iterator[Split]:
    yield from (split(data / "rules" / name) for name in WITH_RULES)
    yield from (split(data / "positives" / name) for name in WITH_POSITIVES)


def ranking(proba: np.ndarray, truth: np.ndarray, model: wk.WeakClassifier) -> tuple:
    """Scores from the highest down, and the precision of the rows so far."""
    decision, is_binary = model.predictor_.decision, proba.shape[1] == 2
    scores = proba[:, 1] if is_binary else decision.confidence(proba)
    hits = truth == (1 if is_binary else decision(proba))
    order = np.argsort(-scores, kind="stable")
    return scores[order], hits[order].cumsum() / np.arange(1, len(order) + 1)


def one_draw(each: Split, seed: int) -> tuple[bool, bool, float, float]:
    """Whether a cut is possible, and needed; the precision delivered, and that of counting."""
    model = each.fit(np.random.default_rng(seed).permutation(len(each.truth)) < LABELS)
    truth, known = each.new["label"].to_numpy(), model.fit_summary_.known
    scores, precisions = ranking(model.predict_proba(each.new), truth, model)
    is_label = known.origins == Origin.LABEL
    cuts, counted = ranking(known.proba[is_label], known.labels[is_label], model)
    taken = (scores >= cuts[counted >= WANTED].min(initial=np.inf)).sum()
    try:
        said = model.with_decision(min_precision=WANTED).predict(each.new)
        picked = said == 1 if len(model.classes_) == 2 else np.not_equal(said, None)
        delivered = np.mean(said[picked] == truth[picked])
    except wk.WeaklyError:
        delivered = np.nan
    is_possible = precisions[len(scores) // 50 :].max() >= WANTED
    by_counting = precisions[taken - 1] if taken else np.nan
    return is_possible, precisions[-1] < WANTED, delivered, by_counting


def precision(data: Path, draws: int) -> None:
    rows, judged = [], []
    for each in splits(data):
        found = [one_draw(each, seed) for seed in range(draws)]
        judged += [draw[2:] for draw in found if draw[0] and draw[1]]
        shown = [
            ", ".join("refused" if np.isnan(draw[at]) else f"{draw[at]:.2f}" for draw in found)
            for at in (2, 3)
        ]
        rows.append([each.name, *(sum(draw[at] for draw in found) for at in (0, 1)), *shown])
    print_table(["precision", "a cut is possible, draws", "needed", "delivered", "counted"], rows)
    ours, counted = ((np.array(judged) >= LOW) & (np.array(judged) <= HIGH)).sum(axis=0)
    print(f"A cut is possible and needed in {len(judged)} draws. Of those, {ours} deliver", end=" ")
    print(f"{LOW} to {HIGH}, against {counted} by counting.\n")


def labelling(each: RulesSet, n_labels: int) -> list[float]:
    table, votes = each.train.select(each.features), each.votes
    is_given = np.random.default_rng(0).permutation(len(table)) < n_labels
    y = np.where(is_given, each.truth.astype(object), None) if n_labels else None
    model, truth = wk.WeakClassifier().fit(table, y, votes=votes), each.truth[~is_given]
    alone = wk.LabelModel().fit(votes, y).predict_proba(votes)[~is_given]
    ours = wk.soft_labels(model, table, votes=votes).select("^p_.*$").to_numpy()[~is_given]
    is_right, confidence = ours.argmax(axis=1) == truth, ours.max(axis=1)
    return [
        *(score(each.metric, truth, proba) for proba in (alone, ours)),
        *(100 * brier(truth, proba) for proba in (alone, ours)),
        100 * is_right.mean(),
        100 * is_right[confidence >= np.median(confidence)].mean(),
    ]


def labels(data: Path, _: int) -> None:
    names = [*WITH_RULES, "claude9", "sms_llm", "youtube_llm"]
    sets = [load_rules_set(data / "rules" / name) for name in names]
    sets = [s._replace(train=s.train.sample(min(ROWS, len(s.train)), seed=0)) for s in sets]
    header = ["label model", "`--model`", "Brier × 100: label model", "`--model`", "accuracy"]
    for n_labels in (0, 100):
        rows = [[each.name, *labelling(each, n_labels)] for each in sets]
        print_table([f"{n_labels} true labels", *header, "of the surer half"], rows, mean=True)


def milliseconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return 1000 * (time.process_time() - start) / repeats


def costs(each: Split) -> list:
    fitting, model = milliseconds(each.fit), each.fit()
    new = each.new.sample(20_000, with_replacement=True, seed=0)
    return [
        each.name,
        fitting,
        milliseconds(lambda: model.predict_proba(new[:1]), 20),
        milliseconds(lambda: model.predict_table(new)),
        milliseconds(lambda: model.predict_table(new, reasons=3)),
    ]


def speed(data: Path, _: int) -> None:
    rows = [
        costs(split(data / name)) for name in ("rules/sms", "rules/mushroom", "positives/adult")
    ]
    print_table(["CPU ms", "fit", "one row", "20,000 rows", "with 3 reasons"], rows)


PARTS = {"precision": precision, "labels": labels, "speed": speed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    for name in [arguments.only] if arguments.only else PARTS:
        PARTS[name](arguments.data, arguments.draws)


if __name__ == "__main__":
    main()
