"""Prompts against a stand-in server, for what a real one can't be made to do on demand."""

import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import joblib
import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import weakly as wk
from weakly.rules.llm import server as calls
from weakly.rules.llm.replies import Reply, Token, probabilities
from weakly.rules.llm.row_choice import RowPool, cells_for_prompt
from weakly.tables import open_table

pytest.importorskip("openai")

KEY = "sk-not-a-real-key-123"
TABLE = {"text": [f"message {number}" for number in range(6)]}


def completion(text, finish_reason="stop"):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": finish_reason}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        if (reply := self.server.reply(request["messages"][-1]["content"], request)) is None:
            self.server.finished.wait()
            return
        body = json.dumps(reply[1]).encode()
        self.send_response(reply[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(empty_cache, monkeypatch):
    """Its `reply` gives a status and a body, or None to hang."""
    for name in ("OPENAI_BASE_URL", "WEAKLY_LLM_MODEL", "WEAKLY_LLM_ROWS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.finished = [], threading.Event()
        server.reply = lambda message, request: completion("spam")
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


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


def test_a_column_that_other_rules_read_in_their_own_way(server, tmp_path):
    (tmp_path / "t.csv").write_text("text,day\n1.50,2026-01-31\nNA,2026-02-01\n")
    keyword = wk.rule(name="k", label="ham", keywords=["NA"])
    votes = rules(server, "{text} on {day}", keyword).apply(tmp_path / "t.csv")
    assert sent(server) == ["1.50 on 2026-01-31", "NA on 2026-02-01"]
    assert votes.to_matrix().tolist() == [[1, -1], [1, 0]]


def test_a_slot_is_only_ever_a_columns_name(server):
    with pytest.raises(wk.WeaklyError, match=r"Rule 'ask'.*no column 'text.__class__'"):
        rules(server, "{text.__class__}").apply(TABLE)
    assert not server.requests


def test_replies_that_are_no_class_abstain_and_are_counted(server):
    said = ["**Spam**.", "The message is ham.", "spam or ham", "This is not spam", "spammy", None]
    server.reply = lambda message, request: completion(said[int(message[-1])])
    with pytest.warns(wk.WeaklyWarning, match="4 of 6 answers were not a class"):
        assert rules(server).apply(TABLE).to_matrix().ravel().tolist() == [1, 0, -1, -1, -1, -1]


@pytest.mark.parametrize(
    "reply", [(400, {"error": {"message": "too long"}}), (200, "<html>"), (200, {"choices": []})]
)
def test_a_row_that_fails_abstains_and_is_asked_again_next_time(server, reply):
    server.reply = lambda message, request: reply if message[-1] == "4" else completion("ham")
    with pytest.warns(wk.WeaklyWarning, match="1 of 6 calls failed"):
        assert rules(server).apply(TABLE).covered.tolist() == [True] * 4 + [False, True]
    assert rules(server).calls_needed(TABLE) == {"ask": 1}


@pytest.mark.parametrize("refused", ["logprobs", "max_tokens"])
def test_options_that_the_server_refuses_are_dropped(server, refused):
    refusal = 400, {"error": {"message": f"{refused} is not supported"}}
    server.reply = lambda message, request: refusal if refused in request else completion("ham")
    assert rules(server).apply(TABLE).covered.all()
    assert len(server.requests) <= 6 + 3


def test_a_rate_limit_is_waited_out(server):
    server.reply = lambda *_: (429, {}) if len(server.requests) <= 2 else completion("ham")
    assert rules(server).apply(TABLE).covered.all()
    assert len(server.requests) == 2 + 6


def test_a_run_that_fails_resumes_where_it_stopped(server, monkeypatch):
    monkeypatch.setenv("WEAKLY_LLM_CONCURRENCY", "1")
    server.reply = lambda *_: (503, {}) if len(server.requests) > 4 else completion("ham")
    with pytest.raises(wk.WeaklyError, match=r"Rule 'ask'.*status 503"):
        rules(server).apply(TABLE)
    assert rules(server).calls_needed(TABLE) == {"ask": 2}


def test_a_server_that_hangs(server, monkeypatch):
    monkeypatch.setenv("WEAKLY_LLM_TIMEOUT", "1")
    monkeypatch.setattr(calls, "RETRIES", 0)
    server.reply = lambda *_: None
    with pytest.raises(wk.WeaklyError, match="did not answer in 1 seconds"):
        rules(server).apply(TABLE)


@pytest.mark.parametrize("status", [400, 401, 404])
def test_the_key_is_sent_but_never_shown(server, status):
    server.reply = lambda *_: (status, {"error": {"message": f"{KEY} is wrong"}})
    with pytest.raises(wk.WeaklyError, match=f"status {status}") as caught:
        rules(server).apply(TABLE)
    assert server.requests[0]["key"] == f"Bearer {KEY}"
    assert KEY not in str(caught.getrepr(style="native", chain=True))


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
    server.reply = lambda message, request: completion("Yes" if message[-1] in "01" else "No.")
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
    server.reply = lambda message, request: completion(truth[message])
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
    server.reply = lambda message, request: completion(truth[message])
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
    server.reply = lambda message, request: completion(truth[message])
    model = wk.WeakClassifier(rules(server, rows=40), features=["text"]).fit(messages)
    clone(model).fit(messages)
    assert (len(server.requests), model.rules.calls_needed(messages)) == (40, {"ask": 0})


def token(text, p, **others):
    return Token(text, math.log(p), {each: math.log(q) for each, q in others.items()})


def test_probabilities_of_names_that_start_alike():
    tokens = [token("Card", 0.6, Card=0.6, cash=0.2, The=0.2), token(" lost", 0.5, _fee=0.25)]
    found = probabilities(Reply("Card lost", tokens), ["card_fee", "card_lost", "cash", "pin"])
    assert found == pytest.approx(np.array([0.6 * 0.25, 0.6 * 0.5, 0.2, 0]) / 0.65)


def test_spellings_of_one_answer_add_up_after_a_preamble():
    tokens = [token("**", 0.5, No=0.5), token("Yes", 0.5, yes=0.25, No=0.25), token("**", 0.1)]
    assert probabilities(Reply("**Yes**", tokens), ["yes", "no"]) == pytest.approx([0.75, 0.25])


def test_the_choice_of_rows_finds_a_rare_topic_in_any_partitioning():
    common = [f"refund my fee please {n}" for n in range(200)]
    cells = cells_for_prompt([pl.Series([*common, *(f"the app crashes {n}" for n in "abcdef")])])
    chosen = RowPool.of(cells, 2).choose(2)
    assert sorted(text.split()[1] for text in chosen.to_series()) == ["app", "my"]
    assert (RowPool.of(cells[100:], 2) + RowPool.of(cells[:100], 2)).choose(2).equals(chosen)
