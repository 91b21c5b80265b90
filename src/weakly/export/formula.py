"""Any model that can be exported, in the one form that both formats are written from.

    z = intercept + features @ coef + Σ ensembles

Three or more classes have an output each, and p = softmax(scale · max(log softmax(z), −limit) +
bias). Two classes have one output, and so has each of several labels: p = σ(scale · clip(z,
±limit) + bias).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.base.errors import WeaklyError, quoted
from weakly.export.cells import raw_thresholds
from weakly.features import Encoder, TableEncoder
from weakly.features.plain import Number
from weakly.models import (
    BoostedTrees,
    Forest,
    KernelModel,
    LinearProbabilityModel,
    SoftLogisticRegression,
)
from weakly.models.calibration import LEAST_PROBA
from weakly.models.forest import DEEPEST
from weakly.positives import LeeLiuClassifier, LeeLiuClassifierCV, PUClassifier
from weakly.positives.blend import Blend
from weakly.predictor.decision import Decision
from weakly.predictor.multilabel import MultiLabelPredictor
from weakly.predictor.predictor import Predictor

TINY = 1e-40  # a probability that stands for 0, so that its logarithm is finite
_LINEAR = SoftLogisticRegression, LeeLiuClassifier, LeeLiuClassifierCV, LinearProbabilityModel


class Split(NamedTuple):
    """A row goes right where a feature exceeds the threshold. For a `Number`, that one is raw."""

    part: int  # of the encoder
    feature: int  # of that part
    threshold: float
    left: "Tree"
    right: "Tree"


Tree = Split | float


class Ensemble(NamedTuple):
    """Adds to one output `weight` times the sum of its trees, or times the root of that."""

    output: int
    weight: float
    trees: list[Tree]
    takes_root: bool


@dataclass(frozen=True)
class Formula:
    encoder: Encoder
    classes: list[Any]
    coefs: list[NDArray]  # for each part of the encoder, its features × outputs
    intercept: NDArray
    ensembles: list[Ensemble]
    is_regression: bool  # whether z holds probabilities, to be clipped and made logits first
    limit: NDArray
    scale: NDArray
    bias: NDArray
    decision: Decision | None  # None with several labels a row, …
    thresholds: NDArray  # … where a row gets each class whose probability exceeds its own

    @property
    def parts(self) -> list[Any]:
        return self.encoder.transformer.parts_

    @property
    def is_softmax(self) -> bool:
        return self.decision is not None and len(self.classes) > 2

    def splits(self) -> Iterator[Split]:
        waiting = [tree for each in self.ensembles for tree in each.trees]
        while waiting:
            if isinstance(node := waiting.pop(), Split):
                yield node
                waiting += node.left, node.right


def formula_of(predictor: Predictor | MultiLabelPredictor) -> Formula:
    encoder = predictor.encoder
    if not isinstance(encoder.transformer, TableEncoder):
        raise WeaklyError(
            f"Can't export your own `transformer`, which encodes {quoted(encoder.kinds)}. "
            "Fit without it."
        )
    heads = [predictor] if isinstance(predictor, Predictor) else predictor.heads
    n_classes, width = len(heads[0].classes), encoder.spans[-1].stop
    n_each = 1 if n_classes == 2 else n_classes
    weights, ensembles = np.zeros((width + 1, n_each * len(heads))), list[Ensemble]()
    for first, head in enumerate(heads):
        own = weights[:, first : first + n_each]  # with the intercepts last
        for model, weight in _terms(head.end_model, 1.0):
            if type(model) in _LINEAR:
                own[:-1] += weight * model.coef_.T.astype(float)
            own[-1] += weight * getattr(model, "intercept_", 0)
            for output, trees in enumerate(_trees(model, encoder), first):
                ensembles.append(Ensemble(output, weight, trees, isinstance(model, Forest)))
    if ensembles and encoder.texts:
        texts = quoted(each.column for each in encoder.texts)
        raise WeaklyError(f"Can't export trees on the text in {texts}. Fit without `end_model`.")
    limit, scale, bias = np.hstack([_calibration(head) for head in heads])
    return Formula(
        encoder,
        predictor.classes.tolist(),
        [weights[span.start : span.stop] for span in encoder.spans],
        weights[-1],
        ensembles,
        isinstance(heads[0].end_model, LinearProbabilityModel),
        limit,
        scale,
        bias,
        predictor.decision if isinstance(predictor, Predictor) else None,
        np.empty(0) if isinstance(predictor, Predictor) else predictor.thresholds,
    )


def _terms(model: Any, weight: float) -> Iterator[tuple[Any, float]]:
    """The models whose weighted sum is this one's. A `PUClassifier` stands for its intercept."""
    if type(model) is Blend:
        for member, share in zip(model.models, model.weights, strict=True):
            yield from _terms(member, weight * float(share))
    elif type(model) is PUClassifier:
        yield model, weight
        yield from _terms(Blend(model.models_, model.weights_), weight)
    elif type(model) in (*_LINEAR, BoostedTrees, Forest):
        yield model, weight
    elif type(model) is KernelModel:
        raise WeaklyError("Can't export the kernel model that this older file holds. Fit again.")
    else:
        name = type(getattr(model, "estimator", model)).__name__
        raise WeaklyError(f"Can't export your own end model, {name}. Fit without `end_model`.")


def _calibration(head: Predictor) -> NDArray:
    """The limit, the scale and the bias, by output."""
    floor, scale, bias = TINY, 1.0, np.zeros(len(head.classes))
    if head.calibration is not None:
        if head.calibration.weights is not None:
            raise WeaklyError("Can't export the calibration that this older file holds. Fit again.")
        floor, scale, bias = LEAST_PROBA, head.calibration.scale, head.calibration.bias
    bias = np.diff(bias.astype(float)) if len(bias) == 2 else bias
    return np.array(np.broadcast_arrays(-np.log(floor), scale, bias), float)


def _trees(model: Any, encoder: Encoder) -> list[list[Tree]]:
    """By output. A linear model has none."""
    if isinstance(model, Forest):
        nodes = np.arange(len(model.values))
        children = nodes[:, None] + model.children
        if np.bincount(children[model.children != 0]).max(initial=0) > 1:
            raise WeaklyError("The model is damaged: the branches of a tree meet.")
        splits = _splits(encoder, model.columns[model.features], model.thresholds)
        values = model.values.astype(float) / len(model.roots)
        return [[_tree(splits, children, values, root, DEEPEST) for root in model.roots]]
    if not isinstance(model, BoostedTrees):
        return []
    n_splits = model.features_.shape[-1]
    children = 2 * np.arange(n_splits)[:, None] + [1, 2]
    splits = _splits(encoder, model.columns_[model.features_], model.thresholds_)
    values = np.pad(model.leaves_, [(0, 0), (0, 0), (n_splits, 0)])
    depth = n_splits.bit_length()
    return [
        [_tree(own, children, leaves, 0, depth) for own, leaves in zip(*output, strict=True)]
        for output in zip(splits, values, strict=True)
    ]


def _splits(encoder: Encoder, features: NDArray, thresholds: NDArray) -> NDArray:
    """The part, the feature and the threshold of each `Split`, along a new last axis."""
    starts, thresholds = np.array([span.start for span in encoder.spans]), thresholds.astype(float)
    for part, start in zip(encoder.transformer.parts_, starts, strict=True):
        if isinstance(part, Number) and (own := features == start).any():
            thresholds[own] = raw_thresholds(part, thresholds[own])
    parts = np.searchsorted(starts, features, "right") - 1
    return np.stack([parts, features - starts[parts], thresholds], axis=-1)


def _tree(splits: NDArray, children: NDArray, values: NDArray, node: int, depth: int) -> Tree:
    if not depth or children[node, 0] == node:
        return float(values[node])
    left, right = (_tree(splits, children, values, each, depth - 1) for each in children[node])
    part, feature, threshold = splits[node].tolist()
    return left if left == right else Split(int(part), int(feature), threshold, left, right)
