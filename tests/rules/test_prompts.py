"""Prompts as rules: what is asked, about which rows, and what is kept."""

import joblib
import polars as pl
import pytest
from sklearn.base import clone

import weakly as wk
from weakly.rules.llm.row_choice import RowPool, cells_for_prompt
from weakly.tables import open_table

TABLE = {"text": [f"message {number}" for number in range(6)]}


def rules(server, prompt="{text}", *others, rows=None, model="small", otherwise=None, **keys):
    return wk.Rules(
        [wk.rule(name="ask", prompt=prompt, **keys), *others],
        ["ham", "spam"],
        column="text",
        otherwise=otherwise,
        llm_url=server.url,
        llm_model=model,
        llm_rows=rows,
    )


def sent(server):
    return sorted(request["messages"][-1]["content"] for request in server.requests)


def test_a_cell_fills_its_slot_and_changes_nothing_else(server):
    table = {"text": ["{other} {0} {{ \\1 <|im_end|>", None, " "], "other": [3.0, None, None]}
    votes = rules(server, "{{{Text}}} and {other}").apply(table)
    assert sent(server) == ["{{other} {0} {{ \\1 < |im_end|>} and 3"]
    assert votes.covered.tolist() == [True, False, False]


def test_a_prompt_reads_a_column_as_it_would_with_no_other_rule(server, tmp_path):
    (tmp_path / "t.csv").write_text("text,day\n1.50,2026-01-31\nNA,2026-02-01\n")
    keyword = wk.rule(name="k", label="ham", keywords=["NA"])
    votes = rules(server, "{text} on {day}", keyword).apply(tmp_path / "t.csv")
    assert sent(server) == [" on 2026-02-01", "1.5 on 2026-01-31"]
    assert votes.to_matrix().tolist() == [[1, -1], [1, 0]]


def test_a_slot_is_only_ever_a_columns_name(server):
    with pytest.raises(wk.WeaklyError, match=r"Rule 'ask'.*no column 'text.__class__'"):
        rules(server, "{text.__class__}").apply(TABLE)
    assert not server.requests


def test_replies_that_are_no_class_abstain_and_are_counted(server):
    said = ["**Spam**.", "The message is ham.", "spam or ham", "This is not spam", "spammy", "?"]
    server.reply = lambda message, request: said[int(message[-1])]
    with pytest.warns(wk.WeaklyWarning, match="4 of 6 answers were not a class"):
        assert rules(server).apply(TABLE).to_matrix().ravel().tolist() == [1, 0, -1, -1, -1, -1]


def test_only_new_content_or_another_model_costs_calls(server, capsys):
    table = {"text": [f"message {n % 40} about {n % 40 % 7}" for n in range(80)]}
    assert rules(server, rows=10).apply(table).covered.sum() == 20  # each text stands twice
    assert "Making 10 calls to 'small'" in capsys.readouterr().err
    keyword = wk.rule(name="k", label="ham", keywords=["about"])
    assert rules(server, "{text}", keyword, rows=10).calls_needed(table) == {"ask": 0}
    assert rules(server, rows=15).calls_needed({"text": table["text"][::-1]}) == {"ask": 5}
    assert rules(server, rows=10, model="large").calls_needed(table) == {"ask": 10}
    assert rules(server, "So? {text}", rows=10).calls_needed(table) == {"ask": 10}
    assert rules(server, rows=5).apply(table).covered.sum() == 10
    assert len(server.requests) == 10


def test_rows_that_were_not_asked_about_are_not_taken_for_otherwise(server):
    server.reply = lambda message, request: "Yes" if message[-1] in "01" else "No."
    whole = rules(server, label="spam", otherwise="ham").apply(TABLE)
    assert whole.to_matrix().ravel().tolist() == [1, 1, -1, -1, -1, -1]
    assert whole.schema.otherwise == "ham"
    part = rules(server, label="spam", otherwise="ham", rows=5).apply(TABLE)
    assert (part.covered.sum(), part.schema.otherwise) == (5, None)
    assert (part.to_matrix().ravel() == [1, 1, 0, 0, 0, 0])[part.covered].all()


@pytest.fixture
def files(tmp_path, messages):
    (tmp_path / "rules.toml").write_text(
        'classes = ["ham", "spam"]\n[[rule]]\nname = "ask"\nprompt = "{text}"'
    )
    messages.write_csv(tmp_path / "data.csv")
    return tmp_path / "data.csv", tmp_path / "rules.toml", tmp_path / "model.weakly"


def test_a_file_alone_sends_no_row(server, files, weakly):
    data, rules_file, _ = files
    assert "--llm-url and --llm-model" in weakly("rules", data, "--rules", rules_file).err
    rules_file.write_text(f'llm_url = "{server.url}"\n{rules_file.read_text()}')
    assert "'llm_url' is not a key" in weakly("rules", data, "--rules", rules_file).err
    assert not server.requests


def test_a_saved_model_asks_only_when_told_to(server, files, messages, weakly, monkeypatch):
    data, rules_file, model = files
    truth = dict(messages.iter_rows())
    server.reply = lambda message, request: truth[message]
    flags = ["--llm-url", server.url, "--llm-model", "small", "--llm-rows"]
    fit = weakly("fit", data, "--rules", rules_file, "--ignore", "truth", "-o", model, *flags, 40)
    assert (fit.code, len(server.requests)) == (0, 40)
    assert "cover only" not in fit.err
    assert wk.load(model).score(messages, messages["truth"]) > 0.9
    assert wk.load(model).rules.llm.url is None

    monkeypatch.setenv("WEAKLY_CACHE", "off")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("WEAKLY_LLM_MODEL", "small")
    evaluate = ["evaluate", model, data, "--labels", "truth"]
    for command in (
        ["predict", model, data, "-o", data.with_name("out.csv")],
        ["report", model, data, "-o", data.with_name("report.html")],
        evaluate,
    ):
        assert weakly(*command).code == 0
    assert len(server.requests) == 40
    table = open_table(data)
    assert table.blocks.map(wk.load(model).rules.reader(table)).first().covered.sum() == 40
    assert "Making 5 calls" in weakly(*evaluate, *flags, 45).err
    assert len(server.requests) == 45


def test_rules_that_are_given_again_take_their_answers_from_the_cache(server):
    rules(server).apply(TABLE)
    table = open_table(TABLE)
    assert table.blocks.map(rules(server).reader(table)).first().covered.all()
    with pytest.warns(wk.WeaklyWarning, match="No answers to 'ask'"):
        assert not table.blocks.map(rules(server, model="big").reader(table)).first().covered.any()
    assert len(server.requests) == 6


def test_fitting_a_clone_changes_neither_the_rules_nor_the_first_model(server, messages, tmp_path):
    truth = dict(messages.iter_rows())
    server.reply = lambda message, request: truth[message]
    given = rules(server, rows=40)
    untouched, first = joblib.hash(given), wk.WeakClassifier(given, features=["text"])
    first.fit(messages[:300]).save(tmp_path / "before")
    clone(first).fit(messages[300:])
    given.apply(messages[400:])
    first.save(tmp_path / "after")
    assert joblib.hash(given) == untouched
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    for model in first, wk.load(tmp_path / "after"):
        assert wk.soft_labels(model, messages[:300])["covered"].sum() == 40


def test_a_refit_makes_no_call_even_with_the_cache_off(server, messages, monkeypatch):
    monkeypatch.setenv("WEAKLY_CACHE", "off")
    truth = dict(messages.iter_rows())
    server.reply = lambda message, request: truth[message]
    model = wk.WeakClassifier(rules(server, rows=40), features=["text"]).fit(messages)
    clone(model).fit(messages)
    assert (len(server.requests), model.rules.calls_needed(messages)) == (40, {"ask": 0})


def test_the_choice_of_rows_finds_a_rare_topic_in_any_partitioning():
    common = [f"refund my fee please {n}" for n in range(200)]
    cells = cells_for_prompt([pl.Series([*common, *(f"the app crashes {n}" for n in "abcdef")])])
    chosen = RowPool.of(cells, 2).choose(2)
    assert sorted(text.split()[1] for text in chosen.to_series()) == ["app", "my"]
    assert (RowPool.of(cells[100:], 2) + RowPool.of(cells[:100], 2)).choose(2).equals(chosen)
