"""What the server refuses, and what it never does unasked."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from weakly import WeaklyError
from weakly.rules import LanguageModel

PROMPT = {"name": "cash", "label": "spam", "prompt": "Is this about money?\n\n{text}"}


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", {}),
        ("/api/state", {}),
        ("/secre/api/state", {}),
        ("/secrets/api/state", {}),
        ("/é/main.js", {}),
        ("/secret/api/state", {"Host": "other.test:8000"}),
        ("/secret/api/state", {"Host": "127.0.0.1.other.test"}),
        ("/secret/api/state", {"Origin": "http://other.test"}),
        ("/secret/api/state", {"Origin": "http://127.0.0.1:8001"}),
        ("/secret/api/state", {"Origin": "null"}),
    ],
)
def test_strangers_are_refused(start, path, headers):
    client = start().client
    for response in client.get(path, headers=headers), client.post(path, json={}, headers=headers):
        assert response.status_code == 403
        assert "secret" not in response.text


def test_the_page_gets_in_and_reads_only_its_own_files(start):
    client = start().client
    own = {"Origin": "http://127.0.0.1:8000"}
    assert client.post("/secret/api/state", json={}, headers=own).status_code == 200
    assert "default-src 'self'" in client.get("/secret/").headers["content-security-policy"]
    for path in ("data.csv", "%2e%2e/server.py", "..%2fserver.py", "report"):
        assert client.get(f"/secret/{path}").status_code == 404


@pytest.mark.parametrize(
    ("action", "body"),
    [
        ("state", "not JSON"),
        ("state", "[]"),
        ("perform", "{}"),
        ("save", '{"path": "elsewhere"}'),
        ("search", '{"keys": "x"}'),
        ("search", '{"keys": {"name": [], "keywords": ["a"]}}'),
        ("search", '{"keys": {"keywords": ["\\ud800"]}}'),
        ("write_rule", '{"keys": {"label": "ham", "code": "print(1)"}}'),
        ("write_rule", '{"keys": {"label": "ham", "keywords": [null]}}'),
        ("label", '{"queue": "teach", "row": -1, "label": "ham", "was": null}'),
        ("label", '{"queue": "teach", "row": 1, "label": "eggs", "was": null}'),
        ("next_row", '{"queue": "other"}'),
        ("label", '{"queue": "teach", "row": 1, "label": ["ham"], "was": null}'),
        ("whole_row", '{"row": 600, "columns": ["text"]}'),
        ("convert", '{"toml": "name = "}'),
    ],
)
def test_a_bad_request_gets_a_message(start, action, body):
    response = start().client.post(f"/secret/api/{action}", content=body)
    assert response.status_code == 400
    assert response.json()["error"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data.csv", "--rules", "rules.py"], "runs no Python file"),
        (["data.csv", "--rules", "data.csv"], "overwrite an input"),
        (["*.csv", "--rules", "rules.toml"], "would become part of"),
        (["-"], "table on disk"),
    ],
)
def test_it_does_not_start_where_it_could_do_harm(weakly, folder, arguments, message):
    result = weakly("workbench", *arguments, "--no-browser")
    assert result.code == 1
    assert message in result.err


@pytest.fixture
def llm(monkeypatch):
    """A server that says yes to "cash", and the list of the messages that it has had."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            calls.append(text := request["messages"][-1]["content"])
            message = {"role": "assistant", "content": "yes" if "cash" in text else "no"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield LanguageModel(f"http://127.0.0.1:{server.server_port}/v1", "small", 30), calls
        server.shutdown()


def test_a_prompt_makes_only_the_calls_that_were_allowed(start, llm, empty_cache):
    model, calls = llm
    tab = start(llm=model)
    tab("search", keys=PROMPT)
    assert "30 calls" in tab("cost", keys=PROMPT)["question"]
    tab("write_rule", keys=PROMPT)  # as if it had been typed into the file
    assert tab.fit()["model"]["rules"] == 2
    assert tab.rule("cash")["needs_consent"]
    with pytest.raises(WeaklyError, match="Allow the calls"):
        tab("save")
    assert calls == []

    assert "20 calls" in tab("cost", keys=PROMPT, replaces="cash", is_trial=True)["question"]
    tab("try_prompt", keys=PROMPT, replaces="cash")
    assert len(calls) == 20
    found = tab("search", keys=PROMPT, replaces="cash")
    said = [
        vote["says"] for row in found["rows"] for vote in row["votes"] if vote["rule"] == "cash"
    ]
    assert said.count("spam") == sum("cash" in each for each in calls) > 0

    tab("allow_calls", was=PROMPT)
    assert tab.fit()["model"]["rules"] == 3
    assert len(calls) == 30
    assert tab.rule("cash")["coverage"] == sum("cash" in each for each in calls) / 600
    assert not start(llm=model).rule("cash")["needs_consent"]  # all its answers are cached


def test_refits_ask_nothing_again_even_with_no_cache(start, llm, monkeypatch):
    monkeypatch.setenv("WEAKLY_CACHE", "off")
    tab = start(llm=llm[0])
    tab("write_rule", keys=PROMPT, allow_calls=True)
    tab.fit()
    tab("switch_rule", was=tab.rule("prize")["keys"], enabled=False)
    assert tab.fit()["model"]["rules"] == 2
    assert "30 calls" in tab("save")["question"]
    assert len(llm[1]) == 30


def test_a_search_by_meaning_puts_the_closest_first(start, folder, embedder):
    texts = ["The train was late", "Send me the bill", "I want my money back", "Nice weather"]
    (folder / "data.csv").write_text("\n".join(["text", *texts]))
    tab, keys = (
        start(),
        {"label": "spam", "similar_to": ["Give me a refund"], "min_similarity": 0.2},
    )
    found = tab("search", keys=keys)
    assert [row["row"] for row in found["rows"]] == [2, 1]
    tab("write_rule", keys=keys)
    assert tab.fit()["rules"][-1]["coverage"] == found["preview"]["coverage"]
