"""Two multi-label models on one table: what each class gains and loses, and which is better."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from weakly.advice.data import LightRows
from weakly.advice.evaluate.paired import LEVEL, Measure, classes_of_either, finding, framed
from weakly.advice.examples import excerpts
from weakly.advice.model import FittedMultiLabel
from weakly.advice.multilabel.data import out_of_sample
from weakly.advice.multilabel.statistics import paired_f1
from weakly.advice.multilabel.verdict import named
from weakly.base.disk import StrPath
from weakly.base.names import UNKNOWN, class_finder
from weakly.base.wording import p_value, percent
from weakly.compute import progress
from weakly.dataset.labels.sets import as_label_sets
from weakly.predictor.table import extended, lists_column
from weakly.tables import Block, Reader, Table, View, free_names, write_table

_EXAMPLES = 3  # for each class


class ChangedRow(TypedDict):
    index: int
    text: str
    gained: bool
    truth: bool | None  # whether it has the class


Change = TypedDict(
    "Change",
    {
        "class": Any,
        "gained": int,
        "lost": int,
        "fixed": int | None,  # as the test counts them, so None if only one model has the class
        "broken": int | None,
        "f1": Measure | None,
        "examples": list[ChangedRow],
    },
)


class Paired(TypedDict):
    """On the classes that both models have."""

    rows: int
    fixed: int  # labels, of which a row has one for each class
    broken: int
    better: str | None  # clearly by one of the two measures, and no worse by the other
    micro_f1: Measure
    macro_f1: Measure


class MultiLabelComparison(TypedDict):
    multilabel: bool
    verdict: list[str]
    classes: list[Any]
    rows: int
    changed: int
    changes: list[Change]
    left_out: int
    paired: Paired | None


class _Said(NamedTuple):
    """By both models, of a block. The classes are those of both."""

    given: NDArray  # old and new × rows × classes
    labelled: list[LightRows]  # as each model scores them
    truth: NDArray  # of those
    examples: list[tuple[float, int, ChangedRow]]  # how far the probability moved, and whose


@dataclass(frozen=True)
class _Compared:
    model: FittedMultiLabel
    view: View
    codes: NDArray  # of its own classes, among those of both
    n_classes: int

    def widened(self, values: NDArray) -> NDArray:
        """With zeros for the classes that it lacks."""
        wide = np.zeros((len(values), self.n_classes), values.dtype)
        wide[:, self.codes] = values
        return wide

    def given(self, proba: NDArray) -> NDArray:
        return self.widened(self.model.predictor.decide(proba))


def comparison(
    models: list[FittedMultiLabel], table: Table, X: Any, y: Any, path: StrPath | None
) -> MultiLabelComparison:
    classes, codes = _classes_of_both(*(each.classes for each in models))
    order = models[1].order if classes == models[1].classes else None
    otherwise = (each.predictor.otherwise for each in models)
    labels = None if y is None else as_label_sets(y, table, X).labels(classes, order, *otherwise)
    both = [
        _Compared(model, model.predictor.encoder.view(table), own, len(classes))
        for model, own in zip(models, codes, strict=True)
    ]
    progress.begin("Scoring rows")
    said = table.blocks.map(partial(_said, both, labels)).keep()
    gained, lost, changed = said.sum(_changes)
    parts, truths, found = zip(*said.map(lambda each: each[1:]), strict=True)
    truth, held_out = np.concatenate(truths), []
    is_out = np.zeros(truth.shape, bool)
    for each, blocks in zip(both, zip(*parts, strict=True), strict=True):
        rows = LightRows.joined(blocks)
        proba, _, is_own = out_of_sample(each.model.summary, rows, table.height)
        held_out.append(each.given(proba))
        is_out |= each.widened(is_own)
    truth[is_out] = UNKNOWN
    shared = np.intersect1d(codes[0], codes[1])
    test, f1 = _test(truth[:, shared], *(each[:, shared] for each in held_out))
    fixed, broken = _fixed_and_broken(truth, *held_out)
    examples = sorted(chain(*found), key=lambda each: (-each[0], each[2]["index"]))
    changes: list[Change] = [
        {
            "class": classes[code],
            "gained": int(gained[code]),
            "lost": int(lost[code]),
            "fixed": int(fixed[code]) if code in shared else None,
            "broken": int(broken[code]) if code in shared else None,
            "f1": f1[np.searchsorted(shared, code)] if f1 and code in shared else None,
            "examples": [row for _, whose, row in examples if whose == code][:_EXAMPLES],
        }
        for code in np.argsort(-gained - lost, kind="stable")
        if gained[code] or lost[code] or fixed[code] or broken[code]
    ]
    if path is not None:
        names = free_names(["old", "new", "gained", "lost"], table.columns)
        progress.begin("Writing the changed rows")
        write_table(table.blocks.zip(said).map(partial(_changed, classes, names)), path)
    result = MultiLabelComparison(
        multilabel=True,
        verdict=[],
        classes=classes,
        rows=table.height,
        changed=changed,
        changes=changes,
        left_out=int(is_out.any(axis=1).sum()),
        paired=test,
    )
    result["verdict"] = _verdict(result, codes)
    return result


def _classes_of_both(old: list[Any], new: list[Any]) -> tuple[list[Any], list[NDArray]]:
    """Sorted, with each model's codes among them."""
    classes = sorted(classes_of_either(old, new), key=lambda name: (isinstance(name, str), name))
    return classes, [np.array([*map(class_finder(classes), each)]) for each in (old, new)]


def _said(both: list[_Compared], labels: Reader | None, block: Block) -> _Said:
    shape = block.frame.height, both[0].n_classes
    truth = np.full(shape, UNKNOWN, np.int8) if labels is None else labels(block)
    at, given, wide, labelled = np.flatnonzero((truth != UNKNOWN).any(axis=1)), [], [], []
    for each in both:
        X, proba = each.model.predictor.score(typed := each.view(block.frame))
        hashes, y = each.model.predictor.encoder.hashes(X)[at], truth[at][:, each.codes]
        listed = np.zeros(y.shape, bool)
        labelled.append(LightRows(block.start + at, proba[at], hashes, y, listed, None))
        given.append(each.given(proba))
        wide.append(each.widened(proba))
    examples = []
    for code, moved in enumerate(np.abs(wide[1] - wide[0]).T):
        rows = np.flatnonzero(given[0][:, code] != given[1][:, code])
        rows = rows[np.argsort(-moved[rows], kind="stable")[:_EXAMPLES]]
        for row, shown in zip(rows.tolist(), excerpts(typed[rows]), strict=True):
            has = None if truth[row, code] == UNKNOWN else bool(truth[row, code])
            index, gained = block.start + row, bool(given[1][row, code])
            example = ChangedRow(index=index, text=shown["text"], gained=gained, truth=has)
            examples.append((float(moved[row]), code, example))
    return _Said(np.array(given), labelled, truth[at], examples)


def _changes(said: _Said) -> tuple[NDArray, NDArray, int]:
    old, new = said.given
    return (new & ~old).sum(axis=0), (old & ~new).sum(axis=0), int((old != new).any(axis=1).sum())


def _fixed_and_broken(truth: NDArray, old: NDArray, new: NDArray) -> list[NDArray]:
    return [np.sum((old != new) & (each == truth), axis=0) for each in (new, old)]


def _test(truth: NDArray, old: NDArray, new: NDArray) -> tuple[Paired | None, list[Measure | None]]:
    """With each class's F1."""
    if not (at := (truth != UNKNOWN).any(axis=1)).any():
        return None, []
    micro, macro, *f1 = paired_f1(truth[at], old[at], new[at])
    if micro is None or macro is None:
        return None, []
    gaps, better = [micro["difference"], macro["difference"]], None
    if min(micro["p"], macro["p"]) < LEVEL / 2:  # two tests share the level
        better = "new" if min(gaps) >= 0 else "old" if max(gaps) <= 0 else None
    fixed, broken = (int(each.sum()) for each in _fixed_and_broken(truth, old, new))
    return Paired(
        rows=int(at.sum()),
        fixed=fixed,
        broken=broken,
        better=better,
        micro_f1=micro,
        macro_f1=macro,
    ), f1


def _verdict(result: MultiLabelComparison, codes: list[NDArray]) -> list[str]:
    findings = []
    if test := result["paired"]:
        micro, macro = (
            f"from {percent(each['old'])} to {percent(each['new'])} (p: {p_value(each['p'])})"
            for each in (test["micro_f1"], test["macro_f1"])
        )
        findings = [
            f"{finding(test['better'])}: micro F1 goes {micro}, and macro F1 {macro}.",
            f"On {test['rows']:,} labelled rows, the new model fixes {test['fixed']:,} labels and "
            f"breaks {test['broken']:,}.",
        ]
        tested = [(each["class"], each["f1"]) for each in result["changes"] if each["f1"]]
        if worse := [name for name, f1 in tested if f1["difference"] < 0 and f1["p"] < LEVEL]:
            findings.append(f"The new model is worse on {named(worse)}.")
    for which, own, other in zip(("old", "new"), codes, codes[::-1], strict=True):
        if only := [result["classes"][code] for code in np.setdiff1d(own, other)]:
            untested = ", which the test leaves out" if test else ""
            findings.append(f"Only the {which} model has {named(only)}{untested}.")
    return framed(findings, bool(test), result["rows"], result["changed"], result["left_out"])


def _changed(classes: list[Any], names: list[str], pair: tuple[Block, _Said]) -> Block:
    block, (old, new) = pair[0], pair[1].given
    at = (old != new).any(axis=1)
    old, new, ties = old[at], new[at], np.zeros((at.sum(), len(classes)))
    lists = [
        lists_column(np.array(classes), ties, each) for each in (old, new, new & ~old, old & ~new)
    ]
    return extended(Block(block.frame.filter(at), block.start), names, lists)
