"""Votes with probabilities: from columns, from functions and from similar text."""

import numpy as np
import polars as pl
import pytest

import weakly as wk

CLASSES = ["a", "b", "c"]
TABLE = pl.DataFrame({"pa": [0.7, 0.1, None], "pb": [0.2, 0.1, 0.5], "pc": [0.1, 0.8, 0.5]})
EXPECTED = np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8], [0, 0, 0]])


def strengths(rule, table=TABLE, classes=CLASSES):
    votes = wk.Rules([rule], classes, column="text").apply(table)
    return votes.strengths.toarray()[:, ~votes.schema.against]


@pytest.mark.parametrize(
    "rule",
    [
        wk.rule(name="r", probabilities_in=["pa", "pb", "pc"]),
        wk.rule(name="r", probabilities_in={"C": "pc", "a": "pa", "b": "pb"}),
        wk.rule(name="r", probabilities_in={"a": "pa", "b": "pb"}),
        lambda row: {"c": row.pc, "a": row.pa, "b": row.pb},
        lambda row: [row.pa, row.pb, row.pc] if row.pa else None,
        wk.rule(lambda frame: frame.to_numpy(), batch=True),
        wk.rule(lambda frame: frame.select(c="pc", b="pb", a="pa"), batch=True),
    ],
)
def test_every_form_gives_the_same_probabilities(rule):
    assert strengths(rule) == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    "rule",
    [
        wk.rule(name="r", probabilities_in="pa", label="b"),
        wk.rule(lambda row: row.pa, label="b"),
        wk.rule(lambda row: row.pa, not_label="a"),
    ],
)
def test_the_probability_of_one_class(rule):
    expected = np.array([[0.3, 0.7], [0.9, 0.1], [0, 0]])
    assert strengths(rule, classes=["a", "b"]) == pytest.approx(expected)


def test_a_class_with_its_confidence():
    table = {"guess": ["c", "a", None, "a"], "sure": [0.8, 0.1, 0.9, None]}
    rule = wk.rule(name="r", votes_in="guess", confidence_in="sure")
    assert strengths(rule, table)[0] == pytest.approx([0.1, 0.1, 0.8])
    assert wk.Rules([rule], CLASSES).apply(table).to_matrix().ravel().tolist() == [2, 0, -1, -1]


def test_plain_and_soft_votes_keep_their_order_and_hints():
    soft = wk.rule(name="soft", probabilities_in=["pa", "pb", "pc"], precision=0.9)
    mixed = wk.rule(lambda row: "b" if row.pa is None else [0.5, 0.3, 0.2], name="mixed")
    plain = wk.rule(name="plain", when="pc > 0.6", label="a")
    votes = wk.Rules([soft, plain, mixed], CLASSES, otherwise="c").apply(TABLE)
    assert votes.to_matrix().tolist() == [[0, -1, 0], [2, 0, 0], [-1, -1, 1]]
    assert (votes.schema.precision, votes.schema.otherwise) == ({"soft": 0.9}, "c")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"probabilities_in": ["pa", "pb"]}, "a list of 3"),
        ({"probabilities_in": "pa"}, "one column and a `label`"),
        ({"probabilities_in": {"d": "pa"}}, "'d' is not a class"),
        ({"probabilities_in": {"a": "pa", "A": "pb"}}, "twice"),
        ({"probabilities_in": ["pa", "pa", "pa"]}, "row 1: probabilities"),
        ({"probabilities_in": "percent", "label": "a"}, "'80.0' on row 2: probabilities"),
        ({"votes_in": "guess", "confidence_in": "percent"}, "'80.0' on row 2: probabilities"),
        ({"confidence_in": "pa"}, "exactly one of"),
        ({"similar_to": [], "label": "a"}, "needs text"),
        ({"similar_to": "x", "label": "a", "min_similarity": 30}, "a cosine"),
    ],
)
def test_a_mistake_is_named(keys, message):
    table = TABLE.with_columns(percent=pl.Series([0, 80, 90]), guess=pl.lit("a"))
    with pytest.raises(wk.WeaklyError, match=f"Rule 'r': .*{message}"):
        strengths({"name": "r", **keys}, table)


@pytest.mark.filterwarnings("ignore:Rule 'guess' repeats")
def test_columns_of_probabilities_are_no_features(messages):
    is_spam = pl.col("truth") == "spam"
    table = messages.select("text", "truth", p=is_spam * 0.6 + 0.2, sure=is_spam * 0.1 + 0.8)
    rules = [
        wk.rule(name="p", probabilities_in="p", label="spam"),
        wk.rule(name="guess", votes_in="truth", confidence_in="sure"),
    ]
    model = wk.WeakClassifier(wk.Rules(rules, ["ham", "spam"])).fit(table)
    assert list(model.columns_) == ["text"]
    assert model.score(messages.select("text"), messages["truth"]) > 0.95


def test_similar_text_votes_the_more_strongly_the_closer_it_is(embedder):
    examples = ["I want my money back", "The app crashes"]
    texts = [
        "I want my money back",
        "There is a wrong charge on my bill, please return it",
        "Lovely weather today",
        None,
    ]
    rule = wk.rule(name="r", similar_to=examples, label="b")
    cosine = (embedder(texts[1:2]) @ embedder(examples).T).max()
    expected = [1, (cosine - 0.3) / 0.7, 0, 0]
    assert cosine > 0.3
    assert strengths(rule, {"text": texts}).ravel() == pytest.approx(expected, abs=1e-5)
    assert strengths(rule, {"text": texts[1:2]}).item() == pytest.approx(expected[1], abs=1e-5)
    strict = wk.rule(name="r", similar_to=examples, label="b", min_similarity=0.95)
    assert strengths(strict, {"text": texts})[1] == 0


def test_the_closer_of_two_rules_wins(embedder):
    texts = ["My card was stolen", "My card has not arrived yet"]
    rules = [wk.rule(name=c, label=c, similar_to=text) for c, text in zip("ab", texts, strict=True)]
    table = {"text": ["Someone stole my card", "When will my card arrive?"] * 20}
    votes = wk.Rules(rules, column="text").apply(table)
    assert votes.conflicted.all()
    assert wk.LabelModel().fit(votes).predict(votes)[:2].tolist() == ["a", "b"]
