"""What `weakly fit` prints of a model's `summary()`."""

from typing import Any

from weakly.base.errors import quoted
from weakly.base.wording import (
    class_table,
    counted,
    coverage,
    of_periods,
    of_teacher,
    period_note,
    period_table,
    shares_of_fit,
)
from weakly.cli import output
from weakly.cli.label import show_rules

_MOST_RULES = 30


def show_summary(summary: dict[str, Any], is_described: bool) -> None:
    rules, n_rows = summary["rules"], summary["rows"]
    sources = [
        "the descriptions" * is_described,
        coverage(len(rules), summary["covered"] / n_rows) * bool(rules),
        counted(summary["known_positives"], "known positive") * bool(summary["known_positives"]),
        counted(summary["known_negatives"], "known negative") * bool(summary["known_negatives"]),
        counted(summary["labels"], "true label") * bool(summary["labels"]),
    ]
    output.say(f"Learnt from {n_rows:,} rows: {', '.join(filter(None, sources))}.", "bold")
    if rules:
        show_rules(rules[:_MOST_RULES])
    if len(rules) > _MOST_RULES:
        output.say(f"… and {len(rules) - _MOST_RULES:,} more: see `weakly rules`.")
    if summary["sample"]:
        output.say(
            f"The soft labels and the estimates come from a sample of {summary['sample']:,} rows."
        )
    for treatment in dict.fromkeys(summary["columns"].values()):
        names = [name for name, each in summary["columns"].items() if each == treatment]
        output.say(f"Used as {treatment}: {quoted(names, 20)}")
    for reason in dict.fromkeys(summary["skipped"].values()):
        names = [name for name, each in summary["skipped"].items() if each == reason]
        output.say(f"Left out: {quoted(names, 20)} ({reason})")
    for line in of_teacher(summary):
        output.say(line)
    if summary.get("multilabel"):
        output.show_table(*class_table(summary), left=2)
    for line in shares_of_fit(summary):
        output.say(line)
    if time := summary.get("time"):
        output.say(period_note(time))
        output.show_table(*period_table(time))
        for line in of_periods(time):
            output.say(line)
