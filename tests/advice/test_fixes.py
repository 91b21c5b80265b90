import numpy as np
import polars as pl
import pytest

import weakly as wk

FLIPPED = set(range(0, 200, 20))


@pytest.fixture(scope="module")
def table(messages):
    other = {"ham": "spam", "spam": "ham"}
    given = [other[c] if row in FLIPPED else c for row, c in enumerate(messages["truth"][:200])]
    return messages.select("text", label=pl.Series(given + [None] * 400))


@pytest.fixture(scope="module")
def model(table, message_rules):
    return wk.WeakClassifier(message_rules).fit(table, "label")


def test_flipped_labels_come_first(model, table, messages):
    result = wk.suggest_fixes(model, table, 15)
    assert result["checked"] == 200 and result["warnings"] == []
    assert len(FLIPPED & {row["index"] for row in result["rows"]}) >= 9
    worst = result["rows"][0]
    at = worst["index"]
    assert (worst["given"], worst["text"]) == (table["label"][at], table["text"][at])
    assert (worst["rival"], worst["source"]) == (messages["truth"][at], "label")


def test_rows_are_found_in_a_reordered_table(model, table):
    first, second = (wk.suggest_fixes(model, each)["rows"] for each in (table, table.reverse()))
    assert [row["index"] for row in first] == [599 - row["index"] for row in second]


def test_blocks_change_nothing(model, table, tmp_path, monkeypatch):
    monkeypatch.setattr("weakly.tables.files.LARGE_BYTES", 0)
    for number, part in enumerate(table.iter_slices(140)):
        part.write_parquet(tmp_path / f"{number}.parquet")
    assert wk.suggest_fixes(model, tmp_path) == wk.suggest_fixes(model, table)


def test_corrected_and_further_labels_are_judged(model, table, messages):
    y = messages["truth"].to_list()
    y[500] = "ham" if y[500] == "spam" else "spam"
    result = wk.suggest_fixes(model, table, 3, y=y)
    assert result["checked"] == 600 and 500 in {row["index"] for row in result["rows"]}


def test_a_wrong_known_positive_in_the_table_or_beside_it(messages):
    is_spam, X = (messages["truth"] == "spam").to_numpy(), messages.select("text")
    known, stray = is_spam & (np.arange(600) < 300), int(is_spam.argmin())
    known[stray] = True
    rows = wk.suggest_fixes(wk.WeakClassifier().fit(X, positives=known), X, 3)["rows"]
    assert (stray, "list", True) in [(row["index"], row["source"], row["in_table"]) for row in rows]

    external, rest = X.filter(known), X[300:]
    model = wk.WeakClassifier().fit(rest, positives=external)
    rows = wk.suggest_fixes(model, rest, 3, positives=external)["rows"]
    assert (X["text"][stray], False) in [(row["text"], row["in_table"]) for row in rows]
    with pytest.raises(wk.WeaklyError, match="--positives"):
        wk.suggest_fixes(model, rest)


@pytest.mark.filterwarnings("ignore:50 rows whose class")
def test_says_what_it_could_not_check(model, table, ticket_model, tickets):
    assert "50 rows" in wk.suggest_fixes(model, table[50:])["warnings"][0]
    with pytest.raises(wk.WeaklyError, match="no label or known positive"):
        wk.suggest_fixes(ticket_model, tickets)


@pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")
@pytest.mark.parametrize("shares", [[0.25] * 4, [0.5, 0.5], [0.95, 0.05]])
@pytest.mark.parametrize("given", ["labels", "positives"])
def test_true_classes_on_a_hard_task_are_seldom_disputed(shares, given):
    random = np.random.default_rng(0)
    truth = random.choice(len(shares), 2000, p=shares)
    X = random.normal(size=(2000, len(shares))) + 0.7 * np.eye(len(shares))[truth]
    known = {"y": [*truth[:200].tolist(), *[None] * 1800]}
    if given == "positives":
        known = {"positives": (truth == 1) & (random.random(2000) < 0.7)}
    result = wk.suggest_fixes(wk.WeakClassifier(linear=True).fit(X, **known), X)
    assert result["disputed"] < 0.15 * result["checked"]


def test_flipped_labels_on_an_easy_task_are_disputed(model, table):
    assert wk.suggest_fixes(model, table)["disputed"] == pytest.approx(len(FLIPPED), abs=3)
