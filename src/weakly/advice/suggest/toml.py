"""Suggested rules as TOML, with their figures in comments."""

from collections.abc import Mapping, Sequence
from typing import Any

from weakly.rules.files import printable, toml_value

_GUESS = "# Its class is the model's guess, and may be wrong on most of them. Read some first."


def as_toml(
    suggestions: Sequence[Mapping[str, Any]], classes: list[Any] | None, multilabel: bool = False
) -> str:
    """Tables to add to the end of a rules file. With `classes`, a whole file."""
    lines = [] if classes is None or not suggestions else [f"classes = {toml_value(classes)}"]
    if lines and multilabel:
        lines.append("multilabel = true")
    vote = "vote on its class" if multilabel else "vote"
    for each in suggestions:
        parts = each["parts"] if len(each["parts"]) > 1 else []
        lines += [
            "",
            f"# Hits {_figures(each, vote)}.",
            *[_GUESS] * (each["precision_basis"] == "guess"),
            *(f"#   {printable(part['name'])}: {_figures(part, vote)}" for part in parts),
            *(f"#   > {printable(example['text'])}" for example in each["examples"]),
            "[[rule]]",
            *(f"{key} = {toml_value(value)}" for key, value in each["rule"].items()),
        ]
    return "".join(f"{line}\n" for line in lines)


def _figures(figures: Mapping[str, Any], vote: str) -> str:
    """Only what was counted: the model's opinion of its own suggestions runs too high."""
    text = f"{figures['coverage']:.1%} of the rows, "
    text += f"{figures['newly_covered']:,} with no {vote} so far"
    if figures["labelled"]:
        text += f", right on {figures['correct']:,} of {figures['labelled']:,} labelled"
    return text
