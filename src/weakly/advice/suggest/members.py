"""Suggestions serve a list of models on one table: the only one, or a yes/no one for each class."""

from typing import Any

from weakly.advice.data import EvaluationData
from weakly.advice.multilabel.data import MultiLabelData, is_multilabel
from weakly.base.errors import WeaklyError

Data = EvaluationData | MultiLabelData


def read(
    model: Any,
    X: Any,
    y: Any,
    votes: Any,
    positives: Any = None,
    id_column: str | None = None,
    pos_label: Any = None,
) -> Data:
    if not is_multilabel(model):
        return EvaluationData(model, X, y, votes, positives, id_column, pos_label)
    if votes is not None:
        raise WeaklyError("A multi-label model takes no `votes`: it runs its own rules.")
    if positives is not None and pos_label is not None:
        positives = {pos_label: positives}
    return MultiLabelData(model, X, y, positives, id_column)


def members_of(data: Data) -> list[EvaluationData]:
    if isinstance(data, EvaluationData):
        return [data]
    return [data.of_class(code) for code in range(len(data.classes))]
