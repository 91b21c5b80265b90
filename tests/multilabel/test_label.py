import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

import weakly as wk
from weakly.compute.blocks import Blocks
from weakly.tables import Block, Table

# The classes are not in sorted order, and a row may be both.
RULES = """
classes = ["late", "bug"]
column = "text"
[[rule]]
name = "parcel"
label = "late"
keywords = ["parcel"]
[[rule]]
name = "crash"
label = "bug"
keywords = ["crash"]
"""


def proba_of(table):
    return table.select("^p_.*$").to_numpy()


def test_given_classes_hold_and_other_rows_go_by_features_and_votes(ticket_model, tickets):
    table = wk.soft_labels(ticket_model, tickets.X)
    names = [f"p_{name}" for name in tickets.classes]
    assert table.columns == ["text", "predicted", *names, "covered", "given"]
    assert table["given"].to_list() == [True] * 200 + [False] * 1000
    soft, proba = proba_of(table), ticket_model.predict_proba(tickets.X)
    assert_array_equal(soft[:200], tickets.truth[:200])
    voted = np.column_stack(
        [tickets.X["text"].str.contains(x) for x in ("invoice", "crash", "parcel", "lawyer")]
    )
    assert_array_equal(table["covered"], voted.any(axis=1))
    is_same = np.isclose(soft, proba, rtol=1e-9, atol=0)[200:, :4]
    assert is_same[~voted[200:]].all()
    assert not is_same[voted[200:]].any()
    expected = [
        [tickets.classes[j] for j in np.argsort(-p, stable=True) if p[j] > 0.5] for p in soft
    ]
    assert table["predicted"].to_list() == expected
    blocks = Blocks.of(*(Block(tickets.X.slice(at, 150), at) for at in range(0, 1200, 150)))
    assert_frame_equal(wk.soft_labels(ticket_model, Table(blocks, tickets.X.schema, 1200)), table)


def test_a_label_of_one_class_leaves_the_others(ticket_model, new_tickets):
    X, y = new_tickets.X.head(20), np.full((20, 5), -1)
    y[0, 3:] = 0, 1
    plain, told = wk.soft_labels(ticket_model, X), wk.soft_labels(ticket_model, X, y)
    assert_allclose(proba_of(told), np.where(y >= 0, y, proba_of(plain)))
    assert (told["predicted"][0][0], told["given"].sum()) == ("press", 1)


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
def test_known_positives_hold_for_their_class_alone(tickets):
    X, truth = tickets.X.head(600), tickets.truth[:600]
    is_listed = (truth[:, 1:3] == 1) & (np.arange(600) < 300)[:, None]
    positives = dict(zip(["bug", "delivery"], is_listed.T, strict=True))
    table = wk.soft_labels(wk.WeakMultiLabelClassifier().fit(X, positives=positives), X)
    assert_array_equal(proba_of(table) == 1, is_listed)
    assert_array_equal(table["given"], is_listed.any(axis=1))


@pytest.mark.parametrize("label_model", [None, wk.MajorityVote()])
def test_by_rules_a_row_gets_the_classes_that_it_has_votes_for(ticket_rules, tickets, label_model):
    with pytest.warns(wk.WeaklyWarning, match="No rule voted for 'press'"):
        table = wk.soft_labels(ticket_rules, tickets.X, label_model=label_model)
    for name, word in ("billing", "invoice"), ("legal", "lawyer"), ("press", "journalist"):
        has_word = tickets.X["text"].str.contains(word)
        assert_array_equal(table["predicted"].list.contains(name), has_word)
        assert table[f"p_{name}"].mean() <= 2 * has_word.mean()  # a rare class stays rare


def test_a_share_is_for_its_own_class(tickets, tmp_path):
    (path := tmp_path / "rules.toml").write_text("multilabel = true" + RULES)
    rules = wk.Rules.from_toml(path)
    plain = wk.soft_labels(rules, tickets.X)
    told = wk.soft_labels(rules, tickets.X, label_model=wk.LabelModel({"late": 0.4}))
    assert told["p_late"].mean() == pytest.approx(0.4, abs=0.02)
    assert told["p_bug"].equals(plain["p_bug"])
    with pytest.raises(wk.WeaklyError, match="class_balance maps any of the classes"):
        wk.soft_labels(rules, tickets.X, label_model=wk.LabelModel([0.5, 0.5]))


def test_votes_against_and_the_class_of_rows_with_no_other():
    rules = [
        {"name": "crash", "label": "bug", "keywords": ["crash"]},
        {"name": "car", "not_label": "bug", "keywords": ["car"]},
        {"name": "road", "not_label": "bug", "keywords": ["road"]},
    ]
    rules = wk.Rules(rules, ["bug", "misc"], column="text", otherwise="misc", multilabel=True)
    X = pl.DataFrame({"text": ["crash", "car crash on the road", "car", "hello"]})
    table = wk.soft_labels(rules, X, label_model=wk.MajorityVote())
    assert table["predicted"].to_list() == [["bug"], ["misc"], ["misc"], ["misc"]]
    assert table["p_bug"][1] == pytest.approx(1 / 3)


def test_a_label_model_refuses_votes_for_several_labels(ticket_rules, tickets):
    votes, fitted = ticket_rules.apply(tickets.X), wk.MajorityVote().fit([[0], [1]])
    for call in wk.LabelModel().fit, lambda v: wk.DawidSkene().fit(v, tickets.tags), fitted.predict:
        with pytest.raises(wk.WeaklyError, match="votes are for several labels a row"):
            call(votes)


@pytest.mark.parametrize(
    ("opening", "flags"),
    [("multilabel = true", ["--labels", "tags"]), ("", ["--multilabel", "--labels", "bug,late"])],
)
def test_the_commands_with_rules(weakly, tmp_path, opening, flags):
    (rules := tmp_path / "rules.toml").write_text(opening + RULES)
    (data := tmp_path / "rows.csv").write_text(
        "text,tags,bug,late\n"
        + "crash parcel,bug;late,1,1\nparcel,none,0,0\nparcel,late,0,1\nhello,,,\n" * 10
    )
    found = json.loads(weakly("rules", data, "--rules", rules, *flags, "--json").out)["rules"]
    assert [(x["precision"], x["conflict"]) for x in found] == [(pytest.approx(2 / 3), 0), (1, 0)]
    run = weakly("label", data, "--rules", rules, *flags, "-o", out := tmp_path / "out.parquet")
    assert "The rules cover 30 rows. The rest get no class" in run.out
    assert pl.read_parquet(out)["predicted"][:4].to_list() == [
        ["bug", "late"],
        ["late"],
        ["late"],
        [],
    ]


def test_the_command_with_a_model(weakly, ticket_model, tickets, tmp_path):
    model, data, out = (tmp_path / name for name in ("model.weakly", "rows.csv", "out.parquet"))
    ticket_model.save(model)
    tickets.X.write_csv(data)
    assert "200 rows keep the classes" in weakly("label", data, "--model", model, "-o", out).out
    assert_frame_equal(pl.read_parquet(out), wk.soft_labels(ticket_model, tickets.X))
