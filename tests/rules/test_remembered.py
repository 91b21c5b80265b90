"""No rule runs twice on a row."""

import subprocess
import sys
from collections import Counter

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.rules import PreparedTable
from weakly.rules.kinds.searches import Keywords
from weakly.rules.memory import Memory, remembered
from weakly.rules.python.fingerprint import of_function
from weakly.tables import open_table

CLASSES = ["ham", "spam"]
TABLE = pl.DataFrame({"text": ["a prize", "lunch", "cash prize", "thanks"], "n": [1, 2, 3, 4]})


def test_a_round_of_fit_suggestions_and_report(messages, message_rules, tmp_path):
    calls = Counter()

    def cash(row):
        calls[row.text] += 1
        return "spam" if "cash" in row.text else None

    table = messages.select("text")
    rules = wk.Rules([*message_rules.definitions, cash], CLASSES, column="text")
    model = wk.WeakClassifier(rules).fit(table)
    wk.suggest_rules(model, table)
    wk.suggest_rows(model, table)
    wk.explain(model, table[100:200], 3)
    wk.write_report(model, table, path=tmp_path / "report.html")
    assert calls == Counter(table["text"])


def test_weakly_label(weakly, tmp_path):
    data, rules = tmp_path / "data.csv", tmp_path / "rules.py"
    TABLE.write_csv(data)
    rules.write_text(
        "def count(row):\n    print('called')\n    return 'spam' if row.n % 2 else 'ham'\n"
        "rules, classes = [count], ['ham', 'spam']"
    )
    run = weakly("label", data, "--rules", rules, "-o", tmp_path / "labels.csv")
    assert (run.code, run.out.count("called")) == (0, 4)


def test_each_fit_runs_a_python_rule_afresh():
    words = ["prize"]
    rule = wk.rule(lambda row: any(w in row.text for w in words), name="r", label="spam")
    rules = wk.Rules([rule], CLASSES)
    assert rules.apply(TABLE).covered.sum() == 2
    words.append("lunch")
    assert rules.apply(TABLE).covered.sum() == 3


def test_editing_one_rule_reruns_only_that_one(monkeypatch):
    ran, hits = [], Keywords.vote
    monkeypatch.setattr(Keywords, "vote", lambda *a: ran.append(a[0].strings[0]) or hits(*a))
    remembered.clear()

    def votes(table, *words, classes=CLASSES):
        rules = [{"name": word, "label": "spam", "keywords": [word]} for word in words]
        return wk.Rules(rules, classes, column="text").apply(table).to_matrix().T.tolist()

    votes(TABLE, "prize", "cash")
    assert votes(TABLE, "lunch", "prize") == [[-1, 1, -1, -1], [1, -1, 1, -1]]
    assert ran == ["prize", "cash", "lunch"]
    assert votes(TABLE.reverse(), "prize") == [[-1, 1, -1, 1]]
    assert votes(TABLE, "prize", classes=CLASSES[::-1]) == [[0, -1, 0, -1]]


def test_a_prepared_table_votes_as_the_table_does(cancer, cancer_rules):
    prepared, expected = PreparedTable(open_table(cancer)), cancer_rules.apply(cancer)
    for _ in range(2):
        remembered.clear()
        assert np.array_equal(prepared.apply(cancer_rules).to_matrix(), expected.to_matrix())


def test_memory_drops_what_was_unused_for_longest():
    memory, arrays = Memory(25_000), (np.zeros(10_000, np.int8),)
    memory.put("a", arrays)
    memory.put("b", arrays)
    memory.get("a")
    memory.put("c", arrays)
    assert [memory.get(key) is not None for key in "abc"] == [True, False, True]


@pytest.mark.parametrize("batch", [False, True])
def test_a_cached_function_may_be_random(empty_cache, batch):
    random = np.random.default_rng(0)

    def guess(rows):
        return random.dirichlet([1, 1], len(rows) if batch else None)

    def strengths(table, **keys):
        rule = wk.rule(guess, batch=batch, columns=["text"], **keys)
        return wk.Rules([rule], CLASSES).apply(table).strengths.toarray()

    first = strengths(TABLE, cache=True)
    assert np.array_equal(strengths(TABLE.drop("n").reverse(), cache=True), first[::-1])
    assert not np.array_equal(strengths(TABLE, cache="second version"), first)
    assert not np.array_equal(strengths(TABLE), first)


def test_an_interrupted_function_resumes(empty_cache):
    calls = []

    @wk.rule(cache=True)
    def slow(row):
        calls.append(row.n)
        if calls == [1, 2, 3]:
            raise KeyboardInterrupt
        return "ham"

    with pytest.raises(KeyboardInterrupt):
        wk.Rules([slow], CLASSES).apply(TABLE)
    assert wk.Rules([slow], CLASSES).apply(TABLE).covered.all()
    assert calls == [1, 2, 3, 3, 4]


SOURCE = """
WORDS, LEAST, counts = {"prize", "cash", "win"}, 2, {"calls": 0}
def helper(text):
    return sum(word in text for word in WORDS)
def rule(row, margin=0):
    counts["calls"] += 1
    return helper(row.text) >= LEAST + margin and row.n not in {"x", "y", "z"}
"""


def fingerprint(source):
    exec(source, names := {"__name__": "rules"})
    return of_function(names["rule"])


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        (">=", ">", True),
        ("row.text", "row.title", True),
        ('"cash"', '"money"', True),
        ("}, 2", "}, 3", True),
        ("sum(", "max(", True),
        ("margin=0", "margin=1", True),
        ("def helper", "# A comment.\nOTHER = 1\ndef helper", False),
        ('"calls": 0', '"calls": 7', False),
    ],
)
def test_what_changes_a_functions_fingerprint(old, new, matters):
    assert (fingerprint(SOURCE.replace(old, new)) != fingerprint(SOURCE)) == matters


def test_a_fingerprint_is_the_same_in_another_process():
    module = sys.modules[of_function.__module__].__file__
    script = f"""import runpy
exec({SOURCE!r}, names := {{"__name__": "rules"}})
print(runpy.run_path({module!r})["of_function"](names["rule"]))"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == fingerprint(SOURCE)
