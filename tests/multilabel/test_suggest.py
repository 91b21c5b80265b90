"""Suggested rows, rules and fixes with several labels a row."""

import json
import tomllib
import warnings
from itertools import compress

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.features import Encoder

KEYWORDS = {"billing": "invoice", "bug": "crash", "delivery": "parcel", "legal": "lawyer"}


def fitted(rules, X, y=None, **known):
    with warnings.catch_warnings(action="ignore", category=wk.WeaklyWarning):
        return wk.WeakMultiLabelClassifier(rules).fit(X, y, **known)


def holding(X, words):
    return X["text"].str.contains(rf"\b({'|'.join(words)})\b").to_numpy()


@pytest.fixture(scope="module")
def rules():
    written = [{"name": word, "label": name, "keywords": [word]} for name, word in KEYWORDS.items()]
    return wk.Rules(written, column="text", multilabel=True)


@pytest.fixture(scope="module")
def guessing(rules, tickets):
    return fitted(rules, tickets.X)


@pytest.fixture
def files(tmp_path, monkeypatch, ticket_model, tickets):
    monkeypatch.chdir(tmp_path)
    ticket_model.save("m.weakly")
    tickets.X.write_csv("data.csv")
    return "m.weakly", "data.csv"


def test_rows_are_new_and_carry_their_predicted_classes(ticket_model, tickets):
    rows = wk.suggest_rows(ticket_model, tickets.X, 40, y={row: [] for row in range(200, 600)})[
        "rows"
    ]
    places = [each["index"] for each in rows]
    assert len(set(places)) == 40 and min(places) >= 600
    has, proba = ticket_model.predict(tickets.X) == 1, ticket_model.predict_proba(tickets.X)
    for at, each in zip(places, rows, strict=True):
        assert each["predicted"] == list(compress(tickets.classes, has[at]))
        assert each["probability"] == pytest.approx(proba[at][has[at]])
    assert ": yes" not in json.dumps(rows)


def test_a_rare_class_gets_its_turn(guessing, tickets):
    places = [each["index"] for each in wk.suggest_rows(guessing, tickets.X, 30)["rows"]]
    counts = tickets.truth[places].sum(axis=0)
    assert counts[:4].min() >= 3 and counts[0] < 30  # chance would give the rare class one row


def test_a_row_with_only_some_classes_known_is_still_asked_about(guessing, tickets):
    flags = pl.DataFrame({"bug": tickets.truth[:, 1]})
    assert len(wk.suggest_rows(guessing, tickets.X, 5, y=flags)["rows"]) == 5
    with pytest.raises(wk.WeaklyError, match="Every row has a label"):
        wk.suggest_rows(guessing, tickets.X, y=tickets.tags)


def test_a_filled_in_sheet_teaches_the_next_fit(weakly, files, tickets):
    assert "`billing;bug`, or `none`" in weakly("suggest", "rows", *files, "-o", "s.csv").out
    sheet = pl.read_csv("s.csv")
    places = [int(key.split()[1]) - 1 for key in sheet["weakly_row"]]
    has = wk.load("m.weakly").predict(tickets.X[places])
    predicted = [";".join(compress(tickets.classes, row)) or "none" for row in has]
    assert sheet["predicted"].to_list() == predicted
    answers = pl.Series([";".join(tickets.tags[at]) or "none" for at in places])
    sheet.with_columns(answer=answers).write_csv("s.csv")
    out = weakly("fit", "data.csv", "--multilabel", "--answers", "s.csv", "-o", "n", "--json").out
    summary = json.loads(out)
    assert summary["labels"] == 50
    assert summary["classes"] == sorted({name for at in places for name in tickets.tags[at]})


def test_rules_take_turns_and_their_figures_are_those_of_their_own_class(ticket_model, tickets):
    found = wk.suggest_rules(ticket_model, tickets.X, 4)["rules"]
    assert {each["rule"]["label"] for each in found} == set(KEYWORDS)
    for each in found:
        name, hit = each["rule"]["label"], holding(tickets.X, each["rule"]["keywords"])
        truth = tickets.truth[:, tickets.classes.index(name)]
        assert truth[hit].mean() > 0.9
        assert each["newly_covered"] == np.sum(hit & ~holding(tickets.X, [KEYWORDS[name]])) > 0
        assert (each["labelled"], each["correct"]) == (
            hit[:200].sum(),
            truth[:200][hit[:200]].sum(),
        )


def test_the_toml_can_be_appended_and_has_no_rule_for_an_absent_class(ticket_model, tickets):
    result = wk.suggest_rules(ticket_model, tickets.X, 30)
    own = 'multilabel = true\n[[rule]]\nname = "crash"\nlabel = "bug"\nwhen = "text = \'\'"\n'
    document = tomllib.loads(own + result["toml"])
    assert document["rule"][1:] == [each["rule"] for each in result["rules"]]
    assert wk.Rules.from_document(document).classes == list(KEYWORDS)


def test_with_no_rules_the_toml_is_a_whole_file(tickets):
    X = tickets.X[:300]
    toml = wk.suggest_rules(fitted(None, X, tickets.tags[:300]), X, 2)["toml"]
    rules = wk.Rules.from_document(tomllib.loads(toml))
    assert rules.multilabel and rules.classes == list(KEYWORDS) and len(rules) == 2


def test_a_rejected_word_stays_out(weakly, files):
    def words(*more):
        found = json.loads(weakly("suggest", "rules", *files, "--json", *more).out)["rules"]
        return [word for each in found for part in each["parts"] for word in part["name"].split()]

    first = words()[0]
    assert first not in words("--reject", first) and first not in words()


def test_fixes_find_a_missing_class_and_one_too_many(rules, tickets):
    y = [list(tags) for tags in tickets.tags[:400]] + [None] * 800
    short = next(at for at, tags in enumerate(y) if tags == ["billing", "bug"])
    long = next(at for at, tags in enumerate(y) if tags == ["billing"])
    y[short], y[long] = ["billing"], ["billing", "delivery"]
    model = fitted(rules, tickets.X, y)
    for order in np.arange(1200), np.arange(1200)[::-1]:
        result = wk.suggest_fixes(model, tickets.X[order], 2)
        assert result["checked"] == 400 and 1 <= result["disputed"] <= 8
        found = {order[each["index"]]: each for each in result["rows"]}
        assert {at: (f["class"], f["problem"], f["given"]) for at, f in found.items()} == {
            short: ("bug", "missing", y[short]),
            long: ("delivery", "extra", y[long]),
        }
        assert found[short]["text"] == tickets.X["text"][short]
        assert found[short]["probability"] > 0.5 > found[long]["probability"]


def test_a_stray_on_a_further_list_is_found(ticket_model, tickets, new_tickets):
    def like(tags, n):
        return new_tickets.X.filter(pl.Series([each == tags for each in new_tickets.tags])).head(n)

    lists = {"bug": pl.concat([like(["bug"], 5), like([], 1)]), "billing": like(["billing"], 8)}
    result = wk.suggest_fixes(ticket_model, tickets.X, 208 * 5, positives=lists)
    worst = next(each for each in result["rows"] if not each["in_table"])
    assert (worst["index"], worst["given"], worst["source"]) == (5, ["bug"], "list")
    assert worst["text"] == lists["bug"]["text"][5] and result["checked"] == 214
    alone = wk.suggest_fixes(ticket_model, tickets.X, positives=lists["bug"], pos_label="bug")
    assert alone["checked"] == 206


def test_the_command_checks_columns_of_flags(weakly, files, tickets):
    flags = tickets.truth[:, :2].copy()
    at = tickets.tags.index(["bug"], 200)
    flags[at, 1] = 0
    tickets.X.with_columns(billing=flags[:, 0], bug=flags[:, 1]).write_csv("data.csv")
    out = weakly("suggest", "fixes", *files, "--labels", "billing,bug").out
    (line,) = (each for each in out.splitlines() if each.split()[:2] == [f"{at + 1:,}", "none"])
    assert "of 1,200 rows' given classes" in out and "missing: bug" in line


@pytest.mark.parametrize("suggest", ["suggest_rows", "suggest_rules", "suggest_fixes"])
def test_a_row_is_encoded_once_for_all_classes(suggest, ticket_model, tickets, monkeypatch):
    monkeypatch.setattr("weakly.advice.multilabel.data.check_drift", lambda *_, **__: None)
    encode, heights = Encoder.__call__, []

    def counted(self, rows):
        heights.append(len(rows))
        return encode(self, rows)

    monkeypatch.setattr(Encoder, "__call__", counted)
    getattr(wk, suggest)(ticket_model, tickets.X)
    assert sum(heights) == (200 if suggest == "suggest_fixes" else 1200)


def test_bad_input_is_named(guessing, tickets):
    with pytest.raises(wk.WeaklyError, match="no label or known positive to check"):
        wk.suggest_fixes(guessing, tickets.X)
    with pytest.raises(wk.WeaklyError, match="takes no `votes`"):
        wk.suggest_rows(guessing, tickets.X, votes=np.zeros((1200, 4)))
