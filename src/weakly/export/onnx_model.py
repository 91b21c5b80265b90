"""A formula as an ONNX model of standard operators, in double precision."""

import json
from itertools import accumulate
from typing import Any

import numpy as np
from onnx import numpy_helper

from weakly.export.cells import fill_value
from weakly.export.formula import TINY, Formula, Split, Tree
from weakly.export.onnx_graph import OUTPUTS, Graph, input_name
from weakly.export.onnx_parts import PARTS, Encoded
from weakly.features.plain import Number
from weakly.predictor.decision import Decision

_NODE_FIELDS = (
    "treeids nodeids modes featureids truenodeids falsenodeids missing_value_tracks_true values"
)


def to_onnx(formula: Formula) -> tuple[bytes, dict[str, bytes]]:
    """The model, and any files that go beside it."""
    columns, n_classes = formula.encoder.treatments, len(formula.classes)
    graph = Graph(columns)
    pairs = list(zip(formula.parts, formula.coefs, strict=True))
    encoded = [PARTS[part.kind](graph, part, coef) for part, coef in pairs]
    terms = [each.logits for each, coef in zip(encoded, formula.coefs, strict=True) if coef.any()]
    if formula.ensembles:
        terms.append(_ensembles(graph, formula, encoded))
    terms = terms or [encoded[0].logits]  # zeros, which say how many rows there are
    logits = graph("Add", graph("Sum", *terms), formula.intercept)
    proba = _probabilities(graph, formula, logits)
    if formula.decision is None:
        predicted = graph.cast(graph("Greater", proba, formula.thresholds), np.int64)
    else:
        predicted = _class(graph, formula.decision, proba)
    outputs = [
        graph.output(OUTPUTS[0], proba, float, n_classes),
        graph.output(OUTPUTS[1], predicted, np.int64, *[n_classes] * (formula.decision is None)),
    ]
    inputs = {input_name(name, columns): kind for name, kind in columns.items()}
    metadata = {"classes": json.dumps(formula.classes), "inputs": json.dumps(inputs)}
    return graph.serialised(outputs, metadata), graph.beside


def _ensembles(graph: Graph, formula: Formula, encoded: list[Encoded]) -> str:
    """Rows × outputs. One node walks all trees, and gives the sum of each ensemble."""
    used = sorted({split.part for split in formula.splits()}) or [0]
    stops = accumulate(formula.parts[at].width for at in used)
    starts = dict(zip(used, [0, *stops], strict=False))
    fills = {at: fill_value(p) for at in used if isinstance(p := formula.parts[at], Number)}
    nodes: list[Any] = []
    leaves: list[tuple[int, int, int, float]] = []

    def add(node: Tree, tree: int, first: int, target: int) -> int:
        at = len(nodes)
        nodes.append((tree, at - first, "LEAF", 0, 0, 0, 0, 0.0))
        if isinstance(node, Split):
            left, right = (add(side, tree, first, target) for side in (node.left, node.right))
            feature = starts[node.part] + node.feature
            nan_goes_left = int(fills.get(node.part, 0) <= node.threshold)
            branch = "BRANCH_LEQ", feature, left, right, nan_goes_left, node.threshold
            nodes[at] = tree, at - first, *branch
        else:
            leaves.append((tree, at - first, target, node))
        return at - first

    trees = [(tree, at) for at, each in enumerate(formula.ensembles) for tree in each.trees]
    for number, (tree, target) in enumerate(trees):
        add(tree, number, len(nodes), target)
    sums = graph(
        "TreeEnsembleRegressor",
        graph("Concat", *(encoded[at].compared for at in used), axis=1),
        n_targets=len(formula.ensembles),
        **_lists("nodes", _NODE_FIELDS, nodes),
        **_lists("target", "treeids nodeids ids weights", leaves),
    )
    sums = graph.cast(sums, float)
    outputs, weights, _, takes_root = zip(*formula.ensembles, strict=True)
    if any(takes_root):
        sums = graph("Where", takes_root, graph("Sqrt", graph("Abs", sums)), sums)
    return graph("MatMul", sums, np.eye(len(formula.intercept))[[*outputs]] * np.c_[[*weights]])


def _lists(prefix: str, names: str, rows: list[Any]) -> dict[str, Any]:
    """An attribute for each column of `rows`. The last is a tensor, as a list holds no doubles."""
    *keys, last = (f"{prefix}_{name}" for name in names.split())
    *columns, doubles = map(list, zip(*rows, strict=True))
    tensor = numpy_helper.from_array(np.array(doubles, float))
    return dict(zip(keys, columns, strict=True)) | {f"{last}_as_tensor": tensor}


def _probabilities(graph: Graph, formula: Formula, logits: str) -> str:
    def log(proba: str) -> str:
        return graph("Log", graph("Clip", proba, TINY, 1.0))

    if formula.is_regression:
        against = 0.0 if formula.is_softmax else log(graph("Sub", 1.0, logits))
        logits = graph("Sub", log(logits), against)
    if formula.is_softmax:
        logits = graph("LogSoftmax", logits)
    logits = graph("Min", graph("Max", logits, -formula.limit), formula.limit)
    logits = graph("Add", graph("Mul", logits, formula.scale), formula.bias)
    if formula.is_softmax:
        return graph("Softmax", logits)
    if formula.decision is not None:
        logits = graph("Mul", logits, [-1.0, 1.0])
    return graph("Sigmoid", logits)


def _class(graph: Graph, decision: Decision, proba: str) -> str:
    """Each row's class as an index, or −1 if it is undecided."""
    weighted = graph("Mul", proba, decision.weights.astype(float))
    if decision.cut is not None:
        code, threshold = decision.cut
        sure = graph("Where", graph("Greater", proba, float(threshold)), np.inf, -np.inf)
        weighted = graph("Where", np.arange(len(decision.weights)) == code, sure, weighted)
    best = graph("ArgMax", weighted, axis=1)
    confidence = graph("GatherElements", proba, best, axis=1)
    is_undecided = graph("Less", confidence, float(decision.min_confidence))
    return graph("Squeeze", graph("Where", is_undecided, -1, best), [1])
