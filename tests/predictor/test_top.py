import numpy as np
import pytest
from polars.testing import assert_frame_equal

import weakly as wk


@pytest.mark.parametrize("n", [1, 900, 10_000])
def test_the_top_is_the_head_of_the_sorted_table(labelled, prospects, in_blocks, n):
    table = prospects.with_columns(size=prospects["size"].round(), noise=1.0).with_row_index()
    with pytest.warns(wk.WeaklyWarning, match="has changed"):  # made so for its many ties
        whole, top = labelled.predict_table(table), labelled.predict_table(in_blocks(table), top=n)
    best = whole.sort("p_buys", descending=True, maintain_order=True).head(n)
    assert_frame_equal(top.drop("predicted"), best.drop("predicted"))
    assert set(top["predicted"]) == {"buys"}


def test_a_chosen_cut_shortens_the_top(labelled, prospects):
    model = labelled.with_decision(threshold=0.9)
    assert (
        len(model.predict_table(prospects, top=2000)) == (model.predict(prospects) == "buys").sum()
    )
    assert len(model.predict_table(prospects, top=4900, pos_label="passes")) == 4900
    nobody = labelled.with_decision(threshold=1).predict_table(prospects, top=5, reasons=1)
    assert nobody.height == 0 and nobody.columns[-1] == "reason_1"


def test_known_rows_can_be_passed_over(listed, customers, in_blocks):
    table = customers.with_row_index()
    known = set(listed.fit_summary_.known.places.tolist())
    with pytest.warns(wk.WeaklyWarning, match="--skip-known"):
        longer = listed.predict_table(table, top=400)["index"]
    others = listed.predict_table(in_blocks(table), top=100, skip_known=True)["index"]
    assert others.to_list() == [row for row in longer if row not in known][:100]


def test_an_empty_table_has_the_columns(labelled, prospects):
    for options in ({}, {"top": 3}):
        table = labelled.predict_table(prospects.clear(), reasons=1, **options)
        assert table.schema == labelled.predict_table(prospects[:1], reasons=1).schema


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 0}, "1 or more"),
        ({"top": np.int64(5)}, "Say which of"),
        ({"reasons": -1}, "from 0 to"),
        ({"skip_known": True}, "goes with top"),
    ],
)
def test_bad_options(router, tickets, options, message):
    with pytest.raises(wk.WeaklyError, match=message):
        router.predict_table(tickets, **options)


@pytest.mark.parametrize(("width", "k"), [(1, 2), (7, 2), (7, 5), (70, 3), (33, 20)])
def test_copies_of_a_row_tie_wherever_they_stand(width, k):
    random = np.random.default_rng(0)
    y = np.arange(400) % k
    X = random.normal(size=(400, width)) + random.normal(size=(k, width))[y]
    model = wk.WeakClassifier(linear=True).fit(X, y)
    whole = model.predict_proba(X)
    for row in range(8):
        for n in 1, 2, 17:
            assert (model.predict_proba(X[[row] * n]) == whole[row]).all()
