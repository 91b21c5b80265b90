import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import weakly as wk


@pytest.fixture(scope="module")
def model(messages, message_rules):
    """Rows 0 and 1 are answered wrongly, so that only the answers can explain their labels."""
    wrong = {row: "ham" if messages["truth"][row] == "spam" else "spam" for row in (0, 1)}
    return wk.WeakClassifier(message_rules).fit(messages.select("text"), answers=wrong)


def test_a_model_labels_the_rows_that_rules_miss(model, messages, message_rules):
    by_model, by_rules = (wk.soft_labels(each, messages) for each in (model, message_rules))
    assert by_model["covered"].equals(by_rules["covered"])
    right = [
        (t["predicted"] == t["truth"]).filter(~t["covered"]).mean() for t in (by_model, by_rules)
    ]
    assert right[0] > 0.9 > 0.8 > right[1]
    proba = by_model.select("^p_.*$").to_numpy()
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    assert (by_model["confidence"].to_numpy() == proba.max(axis=1)).all()


def test_given_classes_stand_wherever_their_rows_move(model, messages):
    y = ["ham", *[None] * 599]
    table = wk.soft_labels(model, messages.reverse(), y)
    assert table["given"].arg_true().to_list() == [0, 598, 599]
    assert table["predicted"][0] == "ham" and (table["predicted"] != table["truth"])[598:].all()
    assert set(table.filter("given")["confidence"]) == {1}


def test_rules_alone_give_the_label_models_labels(messages, message_rules):
    votes = message_rules.apply(messages)
    table = wk.soft_labels(message_rules, messages, label_model=wk.MajorityVote())
    expected = wk.MajorityVote().fit(votes)
    np.testing.assert_allclose(table.select("^p_.*$"), expected.predict_proba(votes))
    assert table.columns[2:] == ["predicted", "p_ham", "p_spam", "covered"]


def test_each_rule_is_applied_once(messages, in_blocks, monkeypatch, tmp_path):
    words = {"prize": "spam", "winner": "spam", "lunch": "ham"}
    rules = wk.Rules(
        [wk.rule(name=w, label=c, keywords=[w]) for w, c in words.items()], column="text"
    )
    model, reader, seen = wk.WeakClassifier(rules).fit(messages.select("text")), wk.Rules.reader, []

    def counting(self, *arguments):
        read = reader(self, *arguments)
        return lambda block: seen.append(block.frame.height) or read(block)

    monkeypatch.setattr(wk.Rules, "reader", counting)
    for source in (rules, model):
        seen.clear()
        counts = wk.write_soft_labels(source, in_blocks(messages, 250), tmp_path / "labels.parquet")
        assert seen == [0, 250, 250, 100]
        written = pl.read_parquet(tmp_path / "labels.parquet")
        assert counts == {"rows": 600, "covered": written["covered"].sum(), "given": 0}
        assert_frame_equal(written, wk.soft_labels(source, messages))


def test_known_positives_are_given(listed, customers):
    table = wk.soft_labels(listed, customers)
    assert table["given"].sum() == listed.summary()["known_positives"]
    assert set(table.filter("given")["predicted"]) == {"buys"}
    assert table["p_buys"].mean() == pytest.approx(
        listed.predict_proba(customers)[:, 0].mean(), abs=0.03
    )


def test_bad_arguments(model, messages):
    with pytest.raises(wk.WeaklyError, match="its own label model"):
        wk.soft_labels(model, messages, label_model=wk.MajorityVote())


def test_a_look_alike_in_another_table_is_not_taken_for_a_known_row(labelled, customers, prospects):
    table = pl.concat([prospects, customers[:5]])
    assert not wk.soft_labels(labelled, table)["given"].any()
