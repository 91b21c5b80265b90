import re
import tomllib
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

import weakly as wk


def pasted(tmp_path, *parts):
    (tmp_path / "rules.toml").write_text("".join(parts), encoding="utf-8")
    return wk.Rules.from_toml(tmp_path / "rules.toml")


def check_as_advertised(result, rules, table):
    """The pasted rules come last. Gives their votes."""
    n = len(result["rules"])
    matrix = rules.apply(table).to_matrix()
    before, votes = (matrix[:, :-n] >= 0).any(axis=1), matrix[:, -n:]
    assert tomllib.loads(result["toml"])["rule"] == [each["rule"] for each in result["rules"]]
    for each, cast in zip(result["rules"], votes.T, strict=True):
        assert each["coverage"] == np.mean(cast >= 0)
        assert each["newly_covered"] == np.sum((cast >= 0) & ~before) > 0
        assert {rules.classes[cast[row["index"]]] for row in each["examples"]} == {
            each["rule"]["label"]
        }
    return votes


def precision(votes, truth, classes):
    right = np.array(classes)[votes] == np.asarray(truth)[:, None]
    return right[votes >= 0].mean()


def test_keywords_are_right_and_reach_new_rows(ticket_model, tickets, examples, tmp_path):
    result = wk.suggest_rules(ticket_model, tickets.drop("team"), 6)
    rules = pasted(tmp_path, (examples / "tickets.toml").read_text(), result["toml"])
    votes = check_as_advertised(result, rules, tickets)
    assert len(result["rules"]) == 6
    assert precision(votes, tickets["team"], rules.classes) > 0.8
    assert (~rules.apply(tickets).covered).sum() < result["uncovered"] / 2


def test_positives_alone_give_a_whole_rules_file(bug_model, tickets, tmp_path):
    result = wk.suggest_rules(bug_model, tickets, 6)
    rules = pasted(tmp_path, result["toml"])
    votes = check_as_advertised(result, rules, tickets)
    truth = np.where(tickets["team"] == "bug", "bug", "not bug")
    assert set(votes.ravel()) == {-1, 0, 1}
    assert precision(votes, truth, rules.classes) > 0.8


def awkward_column(kind, y, random):
    noisy = y ^ (random.random(len(y)) < 0.05)
    pairs = {
        "words": ("don't £5 STRASSE", "\ufe0f 發票 naïve_1 ²"),
        "levels": ('it\'s\t"so"\\', "=1+1\u202e<b>"),
        "flag": (True, False),
        "holes": (None, 3.5),
    }
    if kind in pairs:
        values = [pairs[kind][0] if each else pairs[kind][1] for each in noisy]
        return [f"{v} {random.integers(999)}" for v in values] if kind == "words" else values
    number = noisy * 4 + random.normal(size=len(y))
    if kind == "date":
        return [date(2026, 1, 1) + timedelta(int(10 * each)) for each in number]
    return {"tiny": (number - 9) * 1e-9, "huge": number * 1e20, "close": 2026 + number / 100}[kind]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("words", "the 'text'\\"),
        ("levels", 'a "b".c'),
        ("flag", "select"),
        ("holes", "größe\n[cm]"),
        ("date", "[bold]"),
        ("tiny", "x'y\"z"),
        ("huge", "=1+1"),
        ("close", "#"),
    ],
)
def test_any_column_and_class_names(kind, name, tmp_path):
    random, classes = np.random.default_rng(0), ["'a' \"b\"", "c\\d"]
    y = random.random(200) < 0.5
    table = pl.DataFrame({name: awkward_column(kind, y, random)})
    labels = [classes[each] for each in y.tolist()]
    result = wk.suggest_rules(wk.WeakClassifier().fit(table, labels), table, 2)
    rules = pasted(tmp_path, result["toml"])
    votes = check_as_advertised(result, rules, table)
    assert precision(votes, labels, rules.classes) > 0.85


def test_no_rules_where_every_row_has_a_vote(ridge_model, cancer):
    covered = cancer.filter(ridge_model.rules.apply(cancer).covered)
    result = wk.suggest_rules(ridge_model, covered)
    assert (result["uncovered"], result["rules"], result["toml"]) == (0, [], "")


def test_rows_are_varied_and_more_doubtful_than_most(ticket_model, tickets):
    twice = pl.concat([tickets, tickets])
    picked = [row["index"] for row in wk.suggest_rows(ticket_model, twice, 40)["rows"]]
    sureness = ticket_model.predict_proba(twice).max(axis=1)
    assert twice["text"][picked].n_unique() == 40
    assert twice["team"][picked].value_counts()["count"].min() >= 5
    assert sureness[picked].mean() < sureness.mean()


def test_no_row_is_asked_for_twice(ticket_rules, tickets):
    answers = {row: tickets["team"][row] for row in range(0, 800, 2)}
    model = wk.WeakClassifier(ticket_rules, ignore="team").fit(tickets, answers=answers)
    y = [None] * 20 + tickets["team"][20:].to_list()
    with pytest.warns(wk.WeaklyWarning, match="different rows are left"):
        rows = wk.suggest_rows(model, tickets, 15, y=y)["rows"]
    assert len(rows) >= 8 and {row["index"] for row in rows} <= set(range(1, 20, 2))
    with pytest.raises(wk.WeaklyError, match="has a label already"):
        wk.suggest_rows(model, tickets, y="team")


@pytest.mark.parametrize("suggest", [wk.suggest_rows, wk.suggest_rules])
def test_bad_input(suggest, ticket_model, tickets):
    with pytest.raises(wk.WeaklyError, match="1 or more"):
        suggest(ticket_model, tickets, 0)
    with pytest.raises(wk.WeaklyError, match="has no rows"):
        suggest(ticket_model, tickets.clear())


def names(result):
    return [part["name"] for each in result["rules"] for part in each["parts"]]


def test_each_keyword_has_its_own_figures(ticket_model, ticket_rules, tickets):
    y = tickets["team"][:200].to_list() + [None] * 600
    result = wk.suggest_rules(ticket_model, tickets.drop("team"), 4, y=y)
    covered = ticket_rules.apply(tickets).covered
    suggestions = [each for each in result["rules"] if "keywords" in each["rule"]]
    assert any(len(each["parts"]) > 1 for each in suggestions)
    for each in suggestions:
        assert [part["name"] for part in each["parts"]] == each["rule"]["keywords"]
        for part in each["parts"]:
            edge = r"\b" * part["name"][0].isalpha()
            hit = tickets["text"].str.contains(f"(?i){edge}{re.escape(part['name'])}{edge}")
            hit = hit.to_numpy()
            labels = tickets["team"][:200].filter(hit[:200])
            assert (part["coverage"], part["newly_covered"]) == (hit.mean(), sum(hit & ~covered))
            assert part["labelled"] == len(labels)
            assert part["correct"] == (labels == each["rule"]["label"]).sum()
    assert not {"the", "is", "my", "i", "when i", "starts the"} & set(names(result))
    assert "right on" in result["toml"] and "precision" not in result["toml"]


def test_labels_overrule_the_models_opinion(ticket_model, tickets):
    first = wk.suggest_rules(ticket_model, tickets, 1)["rules"][0]
    word, label = max(first["rule"]["keywords"], key=len), first["rule"]["label"]
    hit = np.flatnonzero(tickets["text"].str.contains(rf"(?i)\b{word}\b"))[:8]
    other = "bug" if label != "bug" else "billing"
    y = [other if row in hit else None for row in range(800)]
    again = wk.suggest_rules(ticket_model, tickets, 3, y=y)["rules"]
    assert (word, label) not in [(p["name"], e["rule"]["label"]) for e in again for p in e["parts"]]


def test_a_rejected_word_condition_or_column_never_returns(ticket_model, tickets, cancer):
    refused = names(wk.suggest_rules(ticket_model, tickets, 2))
    again = names(wk.suggest_rules(ticket_model, tickets, 20, rejected=map(str.upper, refused)))
    assert again and not set(refused) & {*again, *" ".join(again).split()}

    model = wk.WeakClassifier(linear=True).fit(cancer, "Class")
    rule = wk.suggest_rules(model, cancer, 1)["rules"][0]["rule"]
    column, side = rule["when"].split('"')[1], rule["when"].rpartition(" ")[0]
    assert side not in wk.suggest_rules(model, cancer, rejected=rule["name"])["toml"]
    assert f'"{column}"' not in wk.suggest_rules(model, cancer, rejected=[column])["toml"]


def test_no_cut_through_dates_where_there_are_other_columns(messages):
    is_spam = (messages["truth"] == "spam").to_list()
    days = [date(2026, 1, 1) + timedelta(100 * spam + row % 50) for row, spam in enumerate(is_spam)]
    table = messages.with_columns(day=pl.Series(days))
    result = wk.suggest_rules(wk.WeakClassifier().fit(table, "truth"), table)
    assert result["rules"] and not any("when" in each["rule"] for each in result["rules"])


def test_a_precision_that_no_label_has_checked_is_called_a_guess(ticket_model, tickets):
    unchecked = wk.suggest_rules(ticket_model, tickets, 3)
    assert unchecked["toml"].count("the model's guess") == 3
    for each in unchecked["rules"]:
        assert (each["precision_basis"], each["precision_interval"]) == ("guess", [0, 1])
    checked = wk.suggest_rules(ticket_model, tickets, 3, y="team")
    assert "the model's guess" not in checked["toml"]
    for each in checked["rules"]:
        hit = wk.Rules([each["rule"]], ticket_model.classes_.tolist()).apply(tickets).covered
        right = (tickets["team"].filter(hit) == each["rule"]["label"]).sum()
        exact = stats.binomtest(right, hit.sum()).proportion_ci()
        assert each["precision_basis"] == "labels"
        assert each["precision_interval"] == pytest.approx(list(exact))
