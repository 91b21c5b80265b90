"""Each kind of the encoder's parts in ONNX: from its input to what the end model needs of it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weakly.export import cells
from weakly.export.onnx_graph import Graph
from weakly.features.plain import Category, Number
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


PARTS: dict[str, Callable[[Graph, Any, NDArray], Encoded]] = {
    "number": _number,
    "category": _category,
    "vector": _vector,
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
    return graph("Clip", raw, -cells.LARGEST, cells.LARGEST), is_missing


def _scaled(graph: Graph, value: str, is_missing: str, centre: Any, scale: float) -> str:
    scaled = graph("Div", graph("Sub", value, centre), float(scale))
    return graph("Where", is_missing, 0.0, graph("Clip", scaled, -cells.LIMIT, cells.LIMIT))
