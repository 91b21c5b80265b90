"""`weakly fit` with several labels a row, and what it prints."""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.base import wording

RULES = """\
column = "text"
rule = [
  { name = "invoice", label = "billing", keywords = ["invoice"] },
  { name = "crash", label = "bug", keywords = ["crash"] },
  { name = "parcel", label = "delivery", keywords = ["parcel"] },
  { name = "lawyer", label = "legal", keywords = ["lawyer"] },
]
"""
WITH_ABSENT = 'classes = ["billing", "bug", "delivery", "legal", "press"]\n' + RULES
FIT = "fit", "data.csv", "--features", "text", "-o", "m.weakly"
RULED = *FIT, "--rules", "rules.toml"


@pytest.fixture(scope="module")
def few(tickets_of):
    return tickets_of(300, 2, legal=0.05)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch, few):
    """The first 100 rows are labelled, in two ways, and even rows have their first tag."""
    monkeypatch.chdir(tmp_path)
    rows, truth = np.arange(300), dict(zip(few.classes, few.truth.T, strict=True))
    frame = few.X.with_columns(
        id=rows,
        labels=pl.Series([";".join(t) or "none" for t in few.tags[:100]] + [None] * 200),
        tags=pl.Series([t[0] if t and row % 2 == 0 else None for row, t in enumerate(few.tags)]),
        is_bug=truth["bug"] * (rows % 2),
        no_bug=(1 - truth["bug"]) * (rows < 40),
        weight=1.0 + rows % 2,
        desk=pl.Series(["north", "south", "east"] * 100),
        **{name: pl.Series([*truth[name][:100], *[None] * 200]) for name in ("bug", "billing")},
    )
    frame.write_csv("data.csv")
    Path("day=1").mkdir()
    frame.filter(is_bug=1).select("id").write_csv("day=1/bugs.csv")
    frame.filter(tags="billing").select("id").write_csv("bills.csv")
    Path("rules.toml").write_text("multilabel = true\n" + RULES)
    Path("plain.toml").write_text(WITH_ABSENT)
    return frame


@pytest.fixture
def fitted(weakly):
    def run(*arguments):
        result = weakly(*arguments, "--json")
        assert result.code == 0, result.err
        return {each["class"]: each for each in json.loads(result.out)["per_class"]}

    return run


def column(by_class, key):
    return {name: each[key] for name, each in by_class.items() if each[key]}


@pytest.mark.parametrize("how", [RULED, (*FIT, "--rules", "plain.toml", "--multilabel")])
def test_the_command_makes_the_model_that_python_does(weakly, few, how):
    assert weakly(*how, "--labels", "labels").code == 0
    model = wk.WeakMultiLabelClassifier(wk.Rules.from_toml(how[how.index("--rules") + 1]))
    with warnings.catch_warnings(action="ignore", category=wk.WeaklyWarning):
        model.fit(few.X, few.tags[:100] + [None] * 200)
    saved = wk.load("m.weakly")
    np.testing.assert_allclose(saved.predict_proba(few.X), model.predict_proba(few.X), atol=1e-6)


def test_labels_may_be_a_column_for_each_class(fitted):
    found = fitted(*FIT, "--multilabel", "--labels", "bug,billing")
    assert column(found, "labels") == {"billing": 100, "bug": 100}


def test_tags_are_known_positives_of_their_classes(fitted, table):
    counts = dict(table["tags"].drop_nulls().value_counts().rows())
    assert column(fitted(*RULED, "--known", "tags"), "known_positives") == counts
    counts = {name: table[name].sum() for name in ("bug", "billing")}
    assert column(fitted(*RULED, "--known", "bug,billing"), "known_positives") == counts


@pytest.mark.parametrize(
    "bugs",
    [
        ["--positives", "Bug=day=1/bugs.csv"],
        ["--positives", "day=1/bugs.csv", "--pos-label", "bug"],
        ["--known", "is_bug", "--pos-label", "bug"],
    ],
)
def test_any_class_may_have_a_list(fitted, table, bugs):
    found = fitted(*RULED, *bugs, "--positives", "billing=bills.csv", "--id", "id")
    counts = {"bug": table["is_bug"].sum(), "billing": (table["tags"] == "billing").sum()}
    assert column(found, "known_positives") == counts


@pytest.mark.parametrize(
    "how", [["bug=no_bug"], ["no_bug", "--pos-label", "bug"], ["bug=sound.csv"], ["lacks"]]
)
def test_any_class_may_have_known_negatives(fitted, table, how):
    table.with_columns(lacks=pl.when(no_bug=1).then(pl.lit("bug"))).write_csv("data.csv")
    table.filter(no_bug=1).select("id").write_csv("sound.csv")
    fitted(*RULED, "--id", "id", "--negatives", *how)
    counts = [each.counts.negatives for each in wk.load("m.weakly").fit_summary_.members]
    assert counts == [0, table["no_bug"].sum(), 0, 0]


def test_given_shares_are_kept_and_the_rest_are_called_a_guess(weakly):
    shares = "--class-balance", "billing=0.7", "--prior", 0.35, "--pos-label", "bug"
    out = weakly(*RULED, *shares, "--label-model", "majority").out
    assert re.search(r"billing +given +70.0% .*\n *bug +given +35.0% ", out)
    assert "Some class shares are a guess: 'delivery', 'legal'." in out
    assert ": yes" not in out and isinstance(wk.load("m.weakly").label_model, wk.MajorityVote)


def test_the_other_columns_reach_the_model(weakly):
    more = "--group", "id", "--weight", "weight", "--listed-by", "desk"
    out = weakly("fit", "data.csv", *RULED[4:], "--known", "tags", *more).out
    skipped = wk.load("m.weakly").skipped_
    assert (skipped["id"], skipped["weight"]) == ("holds the groups", "holds the weights")
    assert "billing: Chance that a positive is known, by desk" in out and ": yes" not in out


def test_the_table_and_the_card_show_each_class(weakly, few):
    out = weakly(*FIT, "--rules", "plain.toml", "--multilabel", "--labels", "labels").out
    model = wk.load("m.weakly")
    card = re.sub("<[^>]+>", " ", model._repr_html_())
    words = ["invoice", "crash", "parcel", "lawyer", "journalist"]
    for code, (name, word) in enumerate(zip(few.classes, words, strict=True)):
        low, high = 100 * model.class_balance_interval_[code]
        cells = [
            *(name, r"\w+", wording.percent(model.class_balance_[code]), f"{low:.1f}–{high:.1f}"),
            *(f"{model.thresholds_[code]:.2f}", few.X["text"].str.contains(word).sum(), 100),
        ]
        assert all(re.search(" +".join(map(str, cells)), text) for text in (out, card))


def test_a_long_table_keeps_the_commonest_classes(ticket_model):
    summary = ticket_model.summary()
    each = summary["per_class"][0] | {"basis": "guess"}
    summary["per_class"] = [each | {"class": n, "share": n / 100} for n in range(60)]
    assert [row[0] for row in wording.class_table(summary)[1]] == [*map(str, range(59, 9, -1))]
    first, *_, last = wording.shares_of_fit(summary, "notebook")
    assert first == "… and 10 rarer classes."
    assert last.startswith("The class shares are a guess.") and "LabelModel" not in last


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--time", "id"], "--time needs one label a row"),
        (["--known", "tags", "--ranked", "r.csv"], "--ranked needs one label a row"),
        (["--positives", "day=1/bugs.csv"], "--positives CLASS=day=1/bugs.csv, or --pos-label"),
        (["--positives", "bugg=bills.csv", "--id", "id"], "Did you mean 'bug'?"),
        (["--positives", "bug=absent.csv"], "absent.csv"),
        (["--positives", "bug=bills.csv", "--positives", "BUG=bills.csv"], "given twice"),
        (["--positives", "bug=bills.csv", "--known", "is_bug", "--pos-label", "bug"], "twice"),
        (["--positives", "bug=bills.csv", "--known", "tags"], "not both"),
        (["--positives", "bug=bills.csv", "-o", "bills.csv"], "bills.csv"),
        (["--positives", "bug=-", "--ask", 3], "standard input"),
        (["--pos-label", "bug"], "Pass one of those too"),
        (["--prior", 0.2], "--class-balance CLASS=0.2"),
        (["--class-balance", "bug"], "CLASS=SHARE"),
        (["--class-balance", "bug=2"], "between 0 and 1"),
        (["--class-balance", "bugg=0.2"], "Did you mean 'bug'?"),
        (["--labels", "bug,biling"], "Did you mean 'billing'?"),
    ],
)
def test_bad_input_is_named(weakly, arguments, message):
    result = weakly(*RULED, *arguments)
    assert result.code == 1 and message in result.err and not Path("m.weakly").exists()


def test_with_one_label_a_row_the_last_list_counts_and_is_only_a_path(weakly, table):
    lists = "--positives", "bills.csv", "--positives", "day=1/bugs.csv"
    summary = json.loads(weakly(*FIT, *lists, "--id", "id", "--json").out)
    assert summary["known_positives"] == table["is_bug"].sum() and "multilabel" not in summary


def test_the_flag_lets_rules_have_one_class(weakly, fitted):
    rule = '{ name = "crash", label = "bug", keywords = ["crash"] }'
    Path("one.toml").write_text(f'column = "text"\nrule = [{rule}]')
    assert "set `multilabel` to true" in weakly(*FIT, "--rules", "one.toml").err
    assert list(fitted(*FIT, "--rules", "one.toml", "--multilabel")) == ["bug"]
