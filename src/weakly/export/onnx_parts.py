"""Each kind of the encoder's parts in ONNX: from its input to what the end model needs of it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.export import cells
from weakly.export.onnx_graph import Graph
from weakly.features.pieces import Pieces
from weakly.features.plain import LARGEST, LIMIT, Category, Number
from weakly.features.vectors import Vector

_OPERATORS = {"+": "Add", "*": "Mul", "/": "Div", "%": "Mod"}


class Encoded(NamedTuple):
    """Two tensors of doubles. One that the model has no use for is dropped from the graph."""

    logits: str  # rows × outputs: the part's features times their `coef`
    compared: str  # rows × features: what the trees compare with their thresholds


def _number(graph: Graph, part: Number, coef: NDArray) -> Encoded:
    raw = graph("Unsqueeze", graph.input(part.column, float), [1])
    if graph.columns[part.column] == "date":
        raw = graph("Floor", raw)
    value, is_missing = _finite(graph, raw)
    spreads = graph("Div", graph("Sub", value, float(part.centre)), float(part.spread))
    # ONNX Runtime has Asinh only in single precision.
    root = graph("Sqrt", graph("Add", graph("Mul", spreads, spreads), 1.0))
    size = graph("Log", graph("Add", graph("Abs", spreads), root))
    squashed = graph("Mul", graph("Sign", spreads), size)
    scaled = _scaled(graph, squashed, is_missing, float(part.mean), part.scale)
    raw = graph("Where", is_missing, np.nan, value)
    mark = [graph.cast(is_missing, float)] if part.marks_missing else []
    features, compared = (graph("Concat", each, *mark, axis=1) for each in (scaled, raw))
    return Encoded(graph("MatMul", features, coef), compared)


def _category(graph: Graph, part: Category, coef: NDArray) -> Encoded:
    levels: dict[Any, int]
    if part.part:
        cell, levels, keys = _calendar(graph, part), cells.calendar_levels(part), "keys_int64s"
    else:
        cell, levels, keys = graph.input(part.column, object), cells.spellings(part), "keys_strings"
    lookup = {keys: list(levels), "values_int64s": list(levels.values()), "default_int64": -1}
    index = graph("Unsqueeze", graph("LabelEncoder", cell, **lookup), [1])
    features = graph.cast(graph("Equal", index, np.arange(part.width)), float)
    return Encoded(graph("MatMul", features, coef), features)


def _vector(graph: Graph, part: Vector, coef: NDArray) -> Encoded:
    value, is_missing = _finite(graph, graph.input(part.column, float, part.width))
    scaled = _scaled(graph, value, is_missing, part.centre.astype(float), part.scale)
    rounded = graph.cast(graph.cast(scaled, np.float32), float)
    return Encoded(graph("MatMul", scaled, coef), rounded)


def _pieces(graph: Graph, part: Pieces, coef: NDArray) -> Encoded:
    """From a row's token ids. A piece that occurs n times adds an nth of its weight each time."""
    graph.beside["tokenizer.json"] = part.tokenizer.with_padding().encode()
    # One more id, of no piece, as a batch of blank texts has none at all.
    ids = graph(
        "Pad", graph.input(part.column, np.int64, f"{part.column} tokens"), [0, 0, 0, 1], -1
    )
    lookup = {"keys_int64s": part.buckets.tolist(), "values_int64s": list(range(part.width))}
    feature = graph("LabelEncoder", ids, **lookup, default_int64=part.width)
    shape = graph("Shape", feature)
    row = graph("Unsqueeze", graph("Range", 0, graph("Gather", shape, 0), 1), [1])
    _, _, which, counts = graph.several(
        4, "Unique", graph("Add", graph("Mul", row, part.width + 1), feature)
    )
    count = graph.cast(graph("Reshape", graph("Gather", counts, which), shape), float)
    idf = graph("Gather", np.append(part.idf, 0.0), feature)
    value = graph("Mul", graph("Add", graph("Log", count), 1.0), idf)
    share = graph("Div", value, count)
    length = graph("Sqrt", graph("ReduceSum", graph("Mul", share, value), [1]))
    share = graph("Unsqueeze", graph("Div", share, graph("Max", length, 1e-30)), [1])
    weights = graph("Gather", np.pad(coef, [(0, 1), (0, 0)]).astype(np.float32), feature)
    logits = graph("Squeeze", graph("MatMul", share, graph.cast(weights, float)), [1])
    return Encoded(logits, "")  # trees on text are refused


PARTS: dict[str, Callable[[Graph, Any, NDArray], Encoded]] = {
    "number": _number,
    "category": _category,
    "vector": _vector,
    "text": _pieces,
}


def _calendar(graph: Graph, part: Category) -> str:
    """The month, weekday or hour, and −1 for a missing date."""
    seconds, is_missing = _finite(graph, graph.input(part.column, float))
    whole = graph.cast(graph("Floor", graph("Where", is_missing, 0.0, seconds)), np.int64)
    for sign, by in [("+", cells.MARCH_OF_YEAR_0), *cells.CALENDAR[part.part]]:
        whole = graph(_OPERATORS[sign], whole, by)
    return graph("Where", is_missing, -1, whole)


def _finite(graph: Graph, raw: str) -> tuple[str, str]:
    """The numbers within the encoder's bounds, and where they are NaN or infinite."""
    is_missing = graph("Not", graph("Less", graph("Abs", raw), np.inf))
    return graph("Clip", raw, -LARGEST, LARGEST), is_missing


def _scaled(graph: Graph, value: str, is_missing: str, centre: Any, scale: float) -> str:
    scaled = graph("Div", graph("Sub", value, centre), float(scale))
    return graph("Where", is_missing, 0.0, graph("Clip", scaled, -LIMIT, LIMIT))
