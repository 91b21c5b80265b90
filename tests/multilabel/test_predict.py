import polars as pl
import pytest

import weakly as wk


def test_tables_like_the_fitted_one_raise_no_alarm(ticket_model, tickets, tickets_of):
    for X in (tickets.X, *(tickets_of(400, seed).X for seed in range(2, 6))):
        ticket_model.predict_proba(X)


def test_one_warning_names_the_class_whose_share_has_changed(ticket_model, tickets_of):
    with pytest.warns(wk.WeaklyWarning, match="rows get class 'delivery', against") as caught:
        ticket_model.predict_proba(tickets_of(800, 2, delivery=0.45, bug=0.1).X)
    assert sum("predictions have changed" in str(each.message) for each in caught) == 1


def test_a_column_gone_blank_is_named(ticket_model):
    with pytest.warns(wk.WeaklyWarning) as caught:
        ticket_model.predict_proba(pl.DataFrame({"text": [""] * 200}))
    assert str(caught[0].message).startswith("Column 'text' has changed")
