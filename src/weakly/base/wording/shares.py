"""The class shares, and what known positives say of them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from weakly.base.errors import quoted
from weakly.base.wording.figures import about, percent, telling, title, within

_MOST_CLASSES = 12  # in a line of shares
_MOST_TABULATED = 50  # classes, in a table of them
SETTLING_ANSWERS = 30  # from which the class shares are no guess
GUESS = "The class shares are a guess."
_ASK = f"weakly fit --ask {SETTLING_ANSWERS}"
_REMEDIES = {
    "command": f"answer {SETTLING_ANSWERS} rows ({_ASK}), or give them (--class-balance)",
    "notebook": f"answer {SETTLING_ANSWERS} rows (suggest_rows, or {_ASK}), or give them "
    "(LabelModel's class_balance)",
    "multi-label notebook": f"answer {SETTLING_ANSWERS} rows (suggest_rows, or {_ASK}), or give "
    "them (class_balance)",
    "workbench": "teach the model some rows, or give them",
}


def guess(basis: str, reader: str = "command") -> str:
    """The line that says so if the class shares are a guess, with what this reader can do."""
    return f"{GUESS} To settle them, {_REMEDIES[reader]}." if basis == "guess" else ""


def basis_word(basis: str) -> str:
    return {"given": "given", "guess": "guessed"}.get(basis, "estimated")


def balance(shares: Mapping[Any, float], ends: Mapping[Any, Any], basis: str) -> str:
    """The commonest classes' shares, in one line."""
    names = sorted(shares, key=lambda name: -shares[name])[:_MOST_CLASSES]
    parts = [f"{name} {percent(shares[name])}{within(ends.get(name))}" for name in names]
    how = ", with 95% intervals" * any(telling(ends.get(name)) for name in names)
    rest = ", …" * (len(shares) > len(names))
    return f"{basis_word(basis).capitalize()} class balance{how}: {', '.join(parts)}{rest}"


def shares_of_fit(summary: Mapping[str, Any], reader: str = "command") -> Iterator[str]:
    """What a classifier's `summary()` says of the class shares, and of what rests on them."""
    if summary.get("multilabel"):
        yield from _below_class_table(summary, reader)
        return
    basis, found = summary["class_balance_basis"], summary["positives"]
    if found:
        yield assumption(summary, reader)
        yield from chances_of_listing(found["listing"] or [])
        yield f"Share of positives: {share_of_positives(found)}"
        if rates := found["estimates"]:
            keys = "precision", "recall", "f1"
            parts = (f"{title(k)} {about(rates[k], found[f'{k}_interval'])}" for k in keys)
            how = "on later rows than those learnt from" if summary["time"] else "out of fold"
            yield f"Estimated, {how}: {', '.join(parts)}"
        yield from share_doubt(found)
    if not found or len(summary["classes"]) > 2:
        yield balance(summary["class_balance"], summary["class_balance_interval"], basis)
    if line := guess(basis, reader):
        yield line


def class_table(summary: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """Of a multi-label `summary()`: the commonest classes, with the columns that it fills."""
    classes = sorted(summary["per_class"], key=lambda each: -each["share"])[:_MOST_TABULATED]
    counts = {"covered": "voted either way", "labels": "labels", "known_positives": "listed"}
    keys = [key for key in counts if summary[key]]
    rows = [
        [
            str(each["class"]),
            "list" if each["basis"] == "known positives" else each["basis"],
            percent(each["share"]),
            "–".join(f"{100 * end:.1f}" for end in each["interval"])
            * bool(telling(each["interval"])),
            f"{each['threshold']:.2f}",
            *(f"{each[key]:,}" for key in keys),
        ]
        for each in classes
    ]
    return ["class", "basis", "share", "interval", "cut", *(counts[key] for key in keys)], rows


def _below_class_table(summary: Mapping[str, Any], reader: str) -> Iterator[str]:
    classes = summary["per_class"]
    if len(classes) > _MOST_TABULATED:
        yield f"… and {len(classes) - _MOST_TABULATED:,} rarer classes."
    yield "Intervals are at 95%. A row gets each class whose probability is above its cut."
    listed = [each for each in classes if each["positives"]]
    yield from dict.fromkeys(
        assumption(each | {"class_balance_basis": each["basis"]}, reader) for each in listed
    )
    for each in listed[:_MOST_CLASSES]:
        lines = chances_of_listing(each["positives"]["listing"] or [])
        yield from (f"{each['class']}: {line}" for line in lines)
    if bounded := [
        each["class"] for each in listed if each["positives"]["prior_kind"] == "at most"
    ]:
        yield (
            f"For {quoted(bounded)}, known positives bound the share only from above: it may be "
            "well below its estimate."
        )
    guessed = [each["class"] for each in classes if each["basis"] == "guess"]
    line = guess("guess", "multi-label notebook" if reader == "notebook" else reader)
    if len(guessed) == len(classes):
        yield line
    elif guessed:
        yield line.replace(GUESS, f"Some class shares are a guess: {quoted(guessed)}.")


def assumption(summary: Mapping[str, Any], reader: str = "command") -> str:
    """What the figures of a fit with known positives rest on."""
    found = summary["positives"]
    line = f"Assumed: {found['sampling']}."
    if found["listing"] or summary["class_balance_basis"] == "labels":
        return line
    how = "`listed_by`" if reader == "notebook" else "--listed-by"
    return f"{line} If the list is not random, these figures are wrong: see {how}."


def chances_of_listing(segments: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """One line for each column, from a summary's "listing"."""
    for column, its in groupby(segments, itemgetter("column")):
        parts = (f"{s['segment']}: {percent(s['chance'])}{within(s['interval'])}" for s in its)
        yield f"Chance that a positive is known, by {column}: {'; '.join(parts)}"


def share_of_positives(found: Mapping[str, Any]) -> str:
    """Of a summary's or an evaluation's "positives"."""
    if found["prior_kind"] == "given":
        return f"{percent(found['prior'])} (as given)"
    return about(found["prior"]) + within(share_ends(found), "95% interval ")


def share_ends(found: Mapping[str, Any]) -> Sequence[float]:
    return found["prior_interval"] or found["share_interval"]


def share_doubt(found: Mapping[str, Any]) -> Iterator[str]:
    """What the interval of the share of positives leaves unsaid."""
    low, high = map(percent, share_ends(found))
    if found["prior_kind"] == "at most":
        yield (
            f"Known positives bound the share only from above: it is at most {high}, "
            "but it and the precision may be well below their estimates."
        )
    elif found["prior_kind"] == "at least":
        yield (
            f"The fit's known positives bound the share only from below: it is at least {low}, "
            "but it and the precision may be well above their estimates."
        )
    elif found.get("share_basis") == "guess":
        yield "That share is a guess, and so is the precision."
