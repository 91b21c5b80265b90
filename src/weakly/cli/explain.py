"""`weakly explain`."""

from collections.abc import Mapping
from typing import Annotated, Any, cast

from typer import Option

import weakly
from weakly.cli import output
from weakly.cli.options import Advising

_MOST_FEATURES, _MOST_CLASSES = 12, 5


def explain(
    given: Advising,
    row: Annotated[
        int, Option(min=1, metavar="N", help="1 is the first row under the header.")
    ] = 1,
    pos_label: Annotated[
        str | None,
        Option(metavar="CLASS", help="With several labels a row: why this class, or why not."),
    ] = None,
) -> None:
    """Show the votes on one row of DATA, and the words or columns that moved the classifier."""
    with given.opened() as (classifier, table):
        result: Any = weakly.explain(cast(Any, classifier), table, row - 1, pos_label=pos_label)
    if given.as_json:
        given.show_json(result)
        return
    output.say(f"Row {row:,}: {result['text']}")
    (_show_several if result.get("multilabel") else _show_one)(result)


def _show_one(result: Mapping[str, Any]) -> None:
    predicted = result["predicted"] if result["decided"] else "no class"
    output.say(f"Predicted: {predicted} ({_likeliest(result['probabilities'])})", "bold")
    output.say(_how_decided(result))
    if result["votes"] and result["label_model"]:
        output.show_table(["rule", "vote", "weight"], map(_vote, result["votes"]), left=2)
        output.say(f"By the votes alone: {_likeliest(result['label_model'])}")
    elif result["votes"] is not None:
        output.say("No rule voted.")
    _show_nearest(result)
    _show_features(result, f"{result['predicted']} against {result['rival']}")


def _show_several(result: Mapping[str, Any]) -> None:
    output.say(f"Predicted: {', '.join(map(str, result['predicted'])) or 'no class'}", "bold")
    _show_nearest(result)
    for each in result["per_class"]:
        name = each["class"]
        has, needs = map(output.percent, (each["probability"], each["threshold"]))
        why, side = ("Why", "above") if each["predicted"] else ("Why not", "not above")
        output.say(f"{why} {name}: its probability of {has} is {side} its cut of {needs}.", "bold")
        if each["votes"]:
            output.show_table(["rule", "vote", "weight"], map(_vote, each["votes"]), left=2)
        elif each["votes"] is not None:
            output.say("No rule voted on it.")
        if each["label_model"] is not None:
            output.say(f"By the votes alone: {output.percent(each['label_model'])}")
        _show_features(each, name)


def _show_nearest(result: Mapping[str, Any]) -> None:
    if result["nearest"]:
        rows = (
            [each["class"], each["description"] or "(its fitted rows)", f"{each['similarity']:.2f}"]
            for each in result["nearest"]
        )
        output.show_table(["class", "nearest in meaning", "cosine"], rows, left=2)


def _how_decided(result: Mapping[str, Any]) -> str:
    name, weights, least = result["predicted"], result["decision_weights"], result["min_confidence"]
    if not result["decided"]:
        return f"It would be {name}, but that takes a probability of {output.percent(least)}."
    if result["threshold"] is not None:
        threshold = output.percent(max(result["threshold"], least))
        return f"A row is {name} if that has a probability above {threshold}."
    ratio = weights[result["rival"]] / weights[name]
    return (
        f"{name} is picked over {result['rival']} if it is more than {ratio:.2f} times as likely."
    )


def _vote(vote: Mapping[str, Any]) -> list[str]:
    stated = "" if vote["probability"] is None else f" ({output.percent(vote['probability'])})"
    weight = "–" if vote["weight"] is None else f"{vote['weight']:.2f}"
    return [vote["rule"], f"{vote['vote']}{stated}", weight]


def _likeliest(probabilities: dict[Any, float]) -> str:
    ranked = sorted(probabilities.items(), key=lambda each: -each[1])[:_MOST_CLASSES]
    return ", ".join(f"{name}: {output.percent(share)}" for name, share in ranked)


def _show_features(result: Mapping[str, Any], of_what: Any) -> None:
    shown, rest = result["features"][:_MOST_FEATURES], result["features"][_MOST_FEATURES:]
    rows = [(_title(each["column"], each["name"]), each["amount"]) for each in shown]
    if rest:
        rows.append((f"({len(rest):,} more)", sum(each["amount"] for each in rest)))
    rows += [("(base)", result["base"]), ("(total)", result["score"])]
    toward = f"{result['unit']} of {of_what}"
    output.show_table(["feature", toward], ([name, f"{amount:+.3f}"] for name, amount in rows))
    if not result["linear"]:
        output.say("The model is not linear, so how the total is shared out is an estimate.")


def _title(column: str | None, name: str) -> str:
    is_named = name.startswith(column or "") or name == f"meaning of {column}"
    return name if is_named else f"{column}: {name}"
