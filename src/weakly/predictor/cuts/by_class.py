"""A cut for each class of a multi-label model: its member's own choice, under the plain name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from weakly.base.errors import WeaklyError, quoted, warn
from weakly.base.names import YES, class_code
from weakly.predictor.cuts.choice import (
    DecisionOptions,
    Doubt,
    UnreachableError,
    choose,
    deciding_by,
    figures_of_table,
)
from weakly.predictor.cuts.scores import HeldOutScores, scores_of_fit, scores_of_members
from weakly.predictor.decision import Choice, Decision
from weakly.predictor.multilabel import MultiLabelPredictor, MultiLabelSummary
from weakly.predictor.predictor import Predictor
from weakly.predictor.summary import FitSummary
from weakly.tables import Reader, Table

Fitted = tuple[MultiLabelPredictor, MultiLabelSummary]

# In place of a warning for each class, the gravest first.
_OF_SEVERAL: dict[Doubt, str] = {
    "unreachable": "No cut gives that precision for {}, so no row gets them now. To bring one "
    "back, ask less of it or give it a threshold (pos_label, or --pos-label).",
    "unsure": "No cut surely gives that precision for {}. Each has its best, which may fall short.",
    "unchecked": "No true label has checked the precision of {}, and it may be far lower. Label "
    "200 random rows, and give them to the fit or here (--labels).",
    "fallen": "The saved cuts of {} have lost precision, as this table has other class shares. To "
    "choose cuts for this table, pass --min-precision.",
    "shifted": "This table has other shares of {} than the fitted one, and only labels of its "
    "random rows can check their precision (--labels).",
}


def options_by_class(
    classes: list[Any], pos_label: Any = None, **asked: Any
) -> dict[int, DecisionOptions]:
    """By code. A mapping is for the classes that it names, and a number for `pos_label` or all."""
    codes = range(len(classes)) if pos_label is None else [class_code(pos_label, classes)]
    asked = {argument: value for argument, value in asked.items() if value is not None}
    DecisionOptions(**{key: value for key, value in asked.items() if not hasattr(value, "items")})
    numbers: dict[int, dict[str, Any]] = {} if asked else {code: {} for code in codes}
    for argument, value in asked.items():
        by_code = dict.fromkeys(codes, value)
        if hasattr(value, "items"):
            by_code = {class_code(name, classes, argument): each for name, each in value.items()}
        for code, number in by_code.items():
            numbers.setdefault(code, {})[argument] = number
    options = {}
    for code in sorted(numbers):
        try:
            options[code] = DecisionOptions(**numbers[code])
        except WeaklyError as error:
            raise WeaklyError(f"For {classes[code]!r}: {error}") from None
    return options


@dataclass(frozen=True)
class Cuts:
    """Gives a model with other cuts, or the figures of its own. Classes go by their codes."""

    predictor: MultiLabelPredictor
    summary: MultiLabelSummary

    def member(self, code: int) -> tuple[Predictor, FitSummary]:
        return self.predictor.members[code], self.summary.members[code]

    def scores(
        self,
        codes: Iterable[int],
        table: Table | None = None,
        labels: Reader | None = None,
        skip_known: bool = False,
    ) -> dict[int, HeldOutScores]:
        """From one pass over the table, or else those that the fit kept."""
        codes = list(codes)
        if table is None or not codes:
            return {code: scores_of_fit(self.summary.members[code]) for code in codes}
        own = None if labels is None else lambda block: labels(block)[:, codes]
        scores = scores_of_members([*map(self.member, codes)], table, own, skip_known)
        return dict(zip(codes, scores, strict=True))

    def chosen(
        self, options: Mapping[int, DecisionOptions], scores: Mapping[int, HeldOutScores]
    ) -> Fitted:
        """Of several classes, one that can't have its precision goes to no row."""
        doubts, decisions = _Doubts(self.predictor), {}
        for code, asked in options.items():
            member, note = self.member(code), partial(doubts.note, code)
            asked = replace(asked, pos_label=member[0].classes.tolist()[YES])
            try:
                decisions[code] = choose(*member, asked, scores[code], note)
            except UnreachableError as error:
                if len(options) == 1:
                    raise WeaklyError(doubts.plainly(code, str(error))) from None
                note("unreachable", str(error))
                never = DecisionOptions(threshold=1, pos_label=asked.pos_label)
                decisions[code] = decision = choose(*member, never, scores[code])
                assert decision.choice is not None
                decision.choice["rule"] = "unreachable"
        doubts.warn(is_alone=len(options) == 1)
        return self._deciding_by(decisions)

    def at(self, thresholds: Mapping[Any, Any]) -> Fitted:
        """With these by class, and no record of what they give. Unchanged ones keep theirs."""
        asked = options_by_class(self.predictor.classes.tolist(), threshold=thresholds)
        before = self.predictor.thresholds
        return self._deciding_by(
            {
                code: Decision(np.ones(2)).with_threshold(YES, float(each.threshold))
                for code, each in asked.items()
                if each.threshold is not None and each.threshold != before[code]
            }
        )

    def records(self, table: Table | None = None) -> dict[Any, Choice | None]:
        """By class, or None for the fit's own cut. With a table's figures, if they differ."""
        found = [head.decision.choice for head in self.predictor.heads]
        if table is not None:
            doubts, codes = _Doubts(self.predictor), [at for at, x in enumerate(found) if x]
            for code, scores in self.scores(codes, table).items():
                note = partial(doubts.note, code)
                found[code] = figures_of_table(*self.member(code), scores, note)
            doubts.warn(is_alone=False)
        by_class = zip(self.predictor.classes.tolist(), found, strict=True)
        return {name: choice and choice | {"class": name} for name, choice in by_class}

    def _deciding_by(self, decisions: Mapping[int, Decision]) -> Fitted:
        heads, summaries = list(self.predictor.heads), list(self.summary.members)
        for code, decision in decisions.items():
            heads[code], summaries[code] = deciding_by(decision, heads[code], summaries[code])
        return replace(self.predictor, heads=heads), replace(self.summary, members=summaries)


class _Doubts:
    """Gathers the members' warnings into one."""

    def __init__(self, predictor: MultiLabelPredictor) -> None:
        self.predictor = predictor
        self.by_class: dict[int, dict[Doubt, str]] = defaultdict(dict)

    def note(self, code: int, doubt: Doubt, message: str) -> None:
        self.by_class[code][doubt] = self.plainly(code, message)

    def plainly(self, code: int, message: str) -> str:
        own, name = self.predictor.heads[code].classes[YES], self.predictor.classes[code]
        return message.replace(repr(own.item()), repr(name.item()))

    def warn(self, is_alone: bool) -> None:
        said = [message for own in self.by_class.values() for message in own.values()]
        if not is_alone:
            said = [
                sentence.format(quoted(self.predictor.classes[codes], len(codes)))
                for doubt, sentence in _OF_SEVERAL.items()
                if (codes := [code for code, own in self.by_class.items() if doubt in own])
            ]
        if said:
            warn(" ".join(said))
