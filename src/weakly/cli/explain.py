"""`weakly explain`."""

from typing import Annotated, Any

from typer import Option

from weakly.cli import options, output
from weakly.cli.evaluate import PythonRules, opened
from weakly.cli.options import Data, Json, Model, Reading, Trust

_MOST_FEATURES, _MOST_CLASSES = 12, 5


@options.reads_tables
def explain(
    model: Model,
    data: Data,
    reading: Reading,
    row: Annotated[
        int, Option(min=1, metavar="N", help="1 is the first row under the header.")
    ] = 1,
    rules: PythonRules = None,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    as_json: Json = False,
) -> None:
    """Show the votes on one row of DATA, and the words or columns that moved the classifier."""
    from weakly import advice

    with opened(model, trust, rules, data, reading, embedding_model) as (classifier, table):
        result = advice.explain(classifier, table, row - 1)
    if as_json:
        output.show_json(result)
        return
    output.say(f"Row {row:,}: {result['text']}")
    output.say(f"Predicted: {result['predicted']} ({_likeliest(result['probabilities'])})", "bold")
    if result["votes"]:
        rows = ([each["rule"], each["vote"], f"{each['weight']:.2f}"] for each in result["votes"])
        output.show_table(["rule", "vote", "weight"], rows, left=2)
        output.say(f"By the votes alone: {_likeliest(result['label_model'])}")
    elif result["votes"] is not None:
        output.say("No rule voted.")
    _show_features(result)


def _likeliest(probabilities: dict[Any, float]) -> str:
    ranked = sorted(probabilities.items(), key=lambda each: -each[1])[:_MOST_CLASSES]
    return ", ".join(f"{name}: {output.percent(share)}" for name, share in ranked)


def _show_features(result: dict[str, Any]) -> None:
    shown, rest = result["features"][:_MOST_FEATURES], result["features"][_MOST_FEATURES:]
    rows = [(_title(each["column"], each["name"]), each["amount"]) for each in shown]
    if rest:
        rows.append((f"({len(rest):,} more)", sum(each["amount"] for each in rest)))
    rows += [("(base)", result["base"]), ("(total)", result["score"])]
    toward = f"{result['unit']} of {result['predicted']} against {result['rival']}"
    output.show_table(["feature", toward], ([name, f"{amount:+.3f}"] for name, amount in rows))
    if not result["linear"]:
        output.say("The model is not linear, so each part is an estimated Shapley value.")


def _title(column: str | None, name: str) -> str:
    return name if name.startswith(column or "") else f"{column}: {name}"
