"""The kinds of rule that a TOML file can hold."""

import json
import random
import tomllib
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import weakly as wk
from weakly.rules.files import toml_value

NAN = float("nan")


def hits(cells, **keys):
    rules = wk.Rules([{"name": "r", "label": "yes", **keys}], ["no", "yes"], column="x")
    table = cells if isinstance(cells, dict) else {"x": cells}
    return rules.apply(table).covered.tolist()


@pytest.mark.parametrize(
    ("keyword", "found_in", "not_in"),
    [
        ("prize", ["PRIZE!", "a prize", "(Prize)", "买prize吗"], ["prizes", "surprize", "", None]),
        ("you have won", ["You  have\nwon."], ["you have wonder"]),
        ("c++", ["I like C++.", "c++"], ["abc++", "c+", "cc"]),
        ("$5", ["only $5!", "US$5"], ["$50", "5"]),
        ("café", [unicodedata.normalize("NFD", "CAFÉ noir")], ["cafe", "cafés"]),
        ("straße", ["STRASSE"], ["straßen"]),
        ("приз", ["Ваш ПРИЗ"], ["призрак"]),
        ("免费", ["这是免费的"], ["免除"]),
        ("मुफ्त", ["यह मुफ्त है"], ["मुफ्तखोर"]),
        ("don't", ["Don’t"], ["dont"]),
        ("🎁", ["a🎁b"], ["ab"]),
        ("a.b", ["a.b"], ["axb"]),
        ("refund", ["re\u00adfund", "refund\u200c now", "\u202bre\u2060fund\u202c"], ["re fund"]),
        ("refund", ["re\u200bfund", "a\u200brefund\u200bnow"], ["refund\u00aded"]),
        ("re\u00adfund", ["refund"], ["fund"]),
        ("café", ["cafe\u200d\u0301"], ["cafe"]),
        ("❤\ufe0f", ["I ❤ it", "I ❤\ufe0f it"], ["I it"]),
    ],
)
def test_keywords_are_whole_words_in_any_case_and_script(keyword, found_in, not_in):
    expected = [True] * len(found_in) + [False] * len(not_in)
    assert hits(found_in + not_in, keywords=[keyword]) == expected


def test_the_first_case_that_holds_votes_and_a_missing_cell_abstains():
    cases = [{"when": "x > 5", "label": "b"}, {"when": "x > 2", "label": "a"}]
    cases.append({"when": "TRUE", "label": "c"})
    votes = wk.Rules([{"name": "r", "cases": cases}]).apply({"x": [9.0, 3.0, 0.0, NAN, None]})
    assert votes.to_matrix().ravel().tolist() == [1, 0, 2, -1, -1]


def test_votes_in_reads_classes_as_people_type_them():
    rules = wk.Rules([{"name": "r", "votes_in": "x", "abstain": "unsure"}], ["NA", "no", "EU"])
    votes = rules.apply({"x": ["NA", " No", "eu", "?", "", None, "Unsure", "n/a"]})
    assert votes.to_matrix().ravel().tolist() == [0, 1, 2, -1, -1, -1, -1, -1]
    with pytest.raises(wk.WeaklyError, match=r"Rule 'r': 'EUU' on row 2 .* 'EU'"):
        rules.apply({"x": ["no", "EUU"]})


def test_a_rule_that_is_switched_off_still_names_its_class():
    off = {"name": "off", "label": "b", "when": "missing > 1", "enabled": False}
    rules = wk.Rules([{"name": "on", "label": "a", "when": "x > 1"}, off])
    assert (rules.apply({"x": [2]}).names, rules.classes) == (["on"], ["a", "b"])


def test_hints_reach_the_label_model():
    rules = [{"name": "r", "not_label": "a", "when": "x > 1", "precision": 0.8}]
    schema = wk.Rules(rules, ["a", "b", "c"], otherwise="C").apply({"x": [2]}).schema
    assert (schema.against.tolist(), schema.label.tolist()) == ([True], [0])
    assert (schema.precision, schema.otherwise) == ({"r": 0.8}, "c")


def test_pandas_and_arrow_tables_vote_as_polars_does(cancer, cancer_rules):
    expected = cancer_rules.apply(cancer).to_matrix()
    for table in (pd.DataFrame(cancer.to_dicts()), pa.table(cancer), cancer.lazy()):
        assert np.array_equal(cancer_rules.apply(table).to_matrix(), expected)


HEAD = 'classes = ["ham", "spam"]\ncolumn = "text"\n[[rule]]\nname = "r"\n'
SPAM = HEAD + 'label = "spam"\n'


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (SPAM + 'keyword = ["a"]', "Rule 'r'.*'keyword'.*Did you mean 'keywords'"),
        (HEAD + 'label = "spma"\npattern = "a"', "Rule 'r'.*'spma'.*Did you mean 'spam'"),
        (SPAM + 'pattern = "a"\ncolumn = "txet"', "Rule 'r'.*'txet'.*Did you mean 'text'"),
        (SPAM + 'when = "nuber > 1"', "Rule 'r'.*'nuber'.*Did you mean 'number'"),
        (SPAM + 'when = "text > 1"', "Rule 'r'.*'text' should hold numbers.*row 1"),
        (SPAM + "when = \"number = 'a'\"", "Rule 'r'.*compare"),
        (SPAM + 'when = "number + 1"', "Rule 'r'"),
        (SPAM + 'when = "number >"', "Rule 'r': can't read the condition"),
        (SPAM + 'when = "number > 1 text"', "Rule 'r': can't read the condition"),
        (SPAM + 'when = "number > avg(number)"', "Rule 'r'.*can't call avg"),
        (SPAM + 'pattern = "(a"', "Rule 'r': the pattern is not valid"),
        (SPAM + r'pattern = "\bfree"', "Rule 'r'.*backspace.*single quotes"),
        (SPAM + r'pattern = "\d"', "not valid TOML.*single quotes"),
        (SPAM + 'pattern = "a"\nkeywords = ["a"]', "Rule 'r'.*exactly one"),
        (SPAM + "keywords = []", "Rule 'r'.*one or more"),
        (SPAM + "keywords = [5]", "Rule 'r'.*in quotes"),
        (SPAM + 'pattern = "a"\nprecision = 90', "Rule 'r'.*fraction"),
        (HEAD + 'pattern = "a"', "Rule 'r'.*`label`"),
        (HEAD + 'cases = [{ wen = "1", label = "ham" }]', "Rule 'r'.*Did you mean 'when'"),
        (SPAM + 'pattern = "a"\n[[rule]]\nname = "r"', "Two rules are named 'r'"),
        (SPAM.replace("[[rule]]", "[[rules]]"), "Did you mean 'rule'"),
        (SPAM.replace("[[rule]]", "[rule]"), "double brackets"),
        (SPAM.replace("name", "nmae"), "Rule number 1 needs a `name`"),
        (SPAM.replace('"ham"', '"Spam"'), "repeated name"),
        ("", "no rules"),
    ],
)
def test_a_mistake_is_named(tmp_path, toml, message):
    (tmp_path / "rules.toml").write_text(toml)
    with pytest.raises(wk.WeaklyError, match=message):
        wk.Rules.from_toml(tmp_path / "rules.toml").apply({"text": ["a"], "number": [1]})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_rules_file_saved_on_windows(tmp_path, encoding):
    path = tmp_path / "rules.toml"
    path.write_text(SPAM + 'keywords = ["café"]\n', encoding, newline="\r\n")
    assert wk.Rules.from_toml(path).apply({"text": ["Café", "x"]}).covered.tolist() == [True, False]


@pytest.mark.parametrize(
    "when",
    [
        "x IN (SELECT x FROM read_csv('{}'))",
        "x IN (sElEcT/**/x FROM read_csv('{}'))",
        "x IN (FROM read_csv('{}'))",
        "x IN (TABLE \"read_csv\"('{}'))",
        "x = E'\\'' OR x IN (SELECT x FROM read_csv('{}')) --'",
        "x = 1) OR EXISTS (SELECT 1 FROM '{}'",
    ],
)
def test_a_condition_reads_no_file(tmp_path, when):
    (tmp_path / "other.csv").write_text("x\n1\n")
    with pytest.raises(wk.WeaklyError):
        hits([1], when=when.format(tmp_path / "other.csv"))


def test_generated_rules_files_vote_or_give_our_own_error(tmp_path):
    generator = random.Random(0)
    values = [
        '"spam"',
        '"text"',
        "1",
        "-0.5",
        "nan",
        "true",
        "[]",
        '["a", "b"]',
        "[[1]]",
        "{}",
        '""',
    ]
    values += [
        "2026-01-01",
        '"("',
        '"n > 1"',
        '[{ when = "n = 1", label = "ham" }]',
        "[{ when = 1 }]",
    ]
    words = [
        "n",
        "text",
        "1",
        "'a'",
        ">",
        "=",
        "AND",
        "NOT",
        "(",
        ")",
        "IN",
        ",",
        "/",
        "abs",
        "IS",
        "NULL",
    ]
    keys = ["name", "label", "not_label", "keywords", "pattern", "when", "cases", "votes_in"]
    keys += ["column", "precision", "abstain", "description", "enabled", "prompt"]
    keys += ["probabilities_in", "confidence_in", "min_similarity"]
    outcomes = set()
    for _ in range(1500):
        top = {"classes": '["ham", "spam"]', "column": '"text"'}
        rule = {"name": '"r"', "label": '"spam"'}
        if generator.random() < 0.4:
            rule["when"] = json.dumps(" ".join(generator.choices(words, k=generator.randint(1, 5))))
        else:
            rule |= {key: generator.choice(values) for key in generator.sample(keys, 2)}
        if generator.random() < 0.2:
            top[generator.choice([*top, "otherwise"])] = generator.choice(values)
        lines = [*map(" = ".join, top.items()), "[[rule]]", *map(" = ".join, rule.items())]
        (tmp_path / "rules.toml").write_text("\n".join(lines))
        try:
            table = {"text": ["a", None], "n": [1, 2]}
            outcomes.add(len(wk.Rules.from_toml(tmp_path / "rules.toml").apply(table)))
        except wk.WeaklyError:
            outcomes.add("refused")
    assert outcomes == {2, "refused"}


@pytest.mark.parametrize("name", ["sms", "trec"])
def test_published_patterns_give_the_stored_votes(shared_data, tmp_path, weakly, name):
    folder = shared_data / "rules" / name
    patterns, train = (
        pl.read_csv(folder / "patterns.csv"),
        pl.read_parquet(folder / "train.parquet"),
    )
    lines = [f"classes = {patterns['label'].unique().sort().to_list()}", 'column = "text"']
    for row in patterns.iter_rows(named=True):
        lines += ["[[rule]]", *(f"{key} = {json.dumps(value)}" for key, value in row.items())]
    rules, data, model = (tmp_path / each for each in ("rules.toml", "train.csv", "m.weakly"))
    rules.write_text("\n".join(lines))
    train.select("text").with_row_index().write_csv(data)
    for table in (train, data):
        votes = wk.Rules.from_toml(rules).apply(table).to_matrix()
        assert np.array_equal(votes, train.select("^lf_.*$").to_numpy())
    assert weakly("fit", data, "--rules", rules, "-o", model).code == 0
    assert weakly("predict", model, folder / "test.parquet", "-o", tmp_path / "out.csv").code == 0
    out = pl.read_csv(tmp_path / "out.csv")
    assert (out["predicted"] == out["label"]).mean() > out["label"].value_counts()[
        "count"
    ].max() / len(out)


@pytest.mark.filterwarnings("ignore:.*dropped 1 empty row")
def test_a_rules_file_of_the_first_release_votes_as_it_did():
    folder = Path(__file__).parent / "files"
    votes = wk.Rules.from_toml(folder / "0.1.0.toml").apply(folder / "0.1.0.csv")
    assert votes.matrix.toarray().tolist() == [
        [1, 0, 0, 0, 0, 1, 0, 0, 1],
        [0, 1, 1, 1, 1, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0, 1, 0, 0],
        [0, 0, 0, 0, 0, 0, 0, 1, 0],
    ]


def test_any_value_comes_back_from_its_toml():
    random, characters = np.random.default_rng(0), list("a '\"\\#{}[]\n\t\x1b\x7f\x85\u202e😀")
    for _ in range(300):
        text = "".join(random.choice(characters, random.integers(6)))
        for value in text, [text, 3, True], [{"when": text, "label": 0.5}], {"a b": text}:
            assert tomllib.loads(f"key = {toml_value(value)}") == {"key": value}
        assert toml_value(text).isprintable()
