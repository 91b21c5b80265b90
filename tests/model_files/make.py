"""Write one model file of each kind, with its predictions, into a new folder.

Run once for each new format version: python tests/model_files/make.py tests/model_files/v3
Names after the folder limit it to those kinds.
Never rewrite a released version's folder: every later release must open it as it is.
"""

import json
import sys
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import weakly as wk


def table():
    random = np.random.default_rng(0)
    truth = np.arange(240) % 3 == 0
    words = np.where(truth, "prize cash offer", "lunch home thanks")
    return pl.DataFrame(
        {
            "text": [" ".join(random.choice([*w.split(), "the", "a"], 4)) for w in words],
            "size": pl.Series(random.normal(size=240) + 2 * truth).scatter(0, None),
            "city": random.choice(["Oslo", "Lima"], 240),
            "sent": [datetime(2026, 1, 1) + timedelta(days=i * 7 % 40) for i in range(240)],
            "member": random.random(240) < 0.5,
            "guess": np.where(truth ^ (random.random(240) < 0.2), "spam", "ham"),
            "label": pl.Series(np.where(truth, "spam", "ham")).scatter(range(30, 240), None),
            "known": truth & (np.arange(240) < 150),
            "vector": (random.normal(size=(240, 3)) + truth[:, None]).tolist(),
        }
    )


class StandInModel(BaseHTTPRequestHandler):
    """Says yes, or spam, the more surely the more often a message holds "cash" or "prize"."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        instructions, text = (each["content"] for each in request["messages"])
        chance = expit(2 * (text.count("cash") + text.count("prize")) - 1)
        words = ("yes", "no") if "yes or no" in instructions else ("spam", "ham")
        tokens = [
            {"token": word, "logprob": np.log(p)}
            for word, p in zip(words, (chance, 1 - chance), strict=True)
        ]
        said = tokens[int(chance < 0.5)]
        logprobs = {"content": [said | {"top_logprobs": tokens}]}
        choice = {"message": {"content": said["token"]}, "logprobs": logprobs}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


def probabilities(data):
    """The votes of three voters that give probabilities, and of one that gives a class."""
    signs = {
        "size": data["size"].fill_null(1).to_numpy() - 1,
        "prize": data["text"].str.count_matches("prize|cash").to_numpy() - 0.5,
        "lunch": 0.5 - data["text"].str.count_matches("lunch|home").to_numpy(),
    }
    voters = {name: np.c_[expit(-sign), expit(sign)] for name, sign in signs.items()}
    voters["prize"][signs["prize"] < 0] = np.nan  # it votes for one class, more or less strongly
    guess = wk.Rules([{"name": "guess", "votes_in": "guess"}], ["ham", "spam"]).apply(data)
    return wk.Votes.join([wk.Votes.from_probabilities(voters, ["ham", "spam"]), guess])


def votes_for(name, model, rows):
    """What the label model of this kind reads, where a loaded model can be given that."""
    if name == "probabilities":
        return probabilities(rows)
    has_none = model.rules is None or name in ("python_rules", "multilabel", "fast")
    return None if has_none else model.rules.apply(rows)


def models(data):
    """Each kind's name and fitted model. None needs a pretrained model."""
    size = [{"when": "size > 2", "label": "spam"}, {"when": "size < 0", "not_label": "spam"}]
    rules = wk.Rules(
        [
            {"name": "prize", "label": "spam", "keywords": ["prize"], "precision": 0.9},
            {"name": "lunch", "label": "ham", "pattern": "lun(ch|cheon)"},
            {"name": "size", "cases": size},
            {"name": "guess", "votes_in": "guess"},
        ],
        column="text",
    )
    band = [{"when": "size BETWEEN 0 AND 1.5", "label": "ham"}, {"when": "TRUE", "label": "spam"}]
    coded = wk.Rules([wk.rule(lambda row: row.guess, name="guess")], ["ham", "spam"])
    ridge = wk.LinearProbabilityModel()

    def model(rules=None, **settings):
        return wk.WeakClassifier(rules, **{"ignore": "known", "pos_label": "spam"} | settings)

    yield "rules", model(rules).fit(data)
    yield "everything", model(rules, ignore=None).fit(data, "label", positives="known")
    yield "python_rules", model(coded, label_model=wk.MajorityVote()).fit(data)
    yield "votes", model(label_model=wk.DawidSkene()).fit(data, votes=rules.apply(data))
    grouped = wk.DataProgramming(dependencies=[["size", "guess"]])
    yield "ridge", model(rules, label_model=grouped, end_model=ridge).fit(data)
    yield "trees", model(wk.Rules([{"name": "band", "cases": band}]), features="size").fit(data)
    yield "labels", model().fit(data, "label")
    for name, end_model in [
        ("positives", None),
        ("lee_liu", wk.LeeLiuClassifier()),
        ("lee_liu_cv", wk.LeeLiuClassifierCV([0.6, 0.8], [0.01], cv=2)),
    ]:
        yield name, model(ignore=None, end_model=end_model).fit(data, positives="known")
    truth, first = np.arange(240) % 3 == 0, np.arange(240) < 60
    listed = model(ignore=None, linear=True).fit(data, positives="known", negatives=~truth & first)
    yield "negatives", listed
    yield "short_list", model().fit(data, positives=truth & first)
    yield "decision", listed.with_decision(false_negative_cost=3, min_confidence=0.6)
    biased = model(ignore=None, linear=True, listed_by=["city", "size"], time_column="sent")
    yield "listed_by_time", biased.fit(data, positives="known")
    # On a band of one column, the extra trees earn their place.
    pu = model(ignore=None, features="size", end_model=wk.PUClassifier())
    in_band = data["size"].is_between(0, 1).fill_null(False).to_numpy()
    yield "pu_forest", pu.fit(data, positives=in_band & first)
    yield "probabilities", model().fit(data, votes=probabilities(data))
    yield "own_estimator", model(rules, end_model=LogisticRegression()).fit(data)
    yield "vectors", model(rules, features=["size", "vector"]).fit(data)
    tagged = [
        {"name": "prize", "label": "spam", "keywords": ["prize"]},
        {"name": "size", "label": "large", "when": "size > 2"},
    ]
    several = wk.WeakMultiLabelClassifier(
        wk.Rules(tagged, column="text"), features=["text", "size"]
    )
    tags = [["spam", "large"] * int(truth[row]) if row < 40 else None for row in range(240)]
    several.fit(data, tags, positives={"spam": "known"})
    yield "multilabel", several.with_decision(threshold={"large": 0.6})
    with HTTPServer(("127.0.0.1", 0), StandInModel) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        prompts = wk.Rules(
            [
                {"name": "topic", "prompt": "What is this?\n\n{text}"},
                {"name": "money", "label": "spam", "prompt": "Is this about money?"},
            ],
            ["ham", "spam"],
            column="text",
            llm_url=f"http://127.0.0.1:{server.server_port}/v1",
            llm_model="stand-in",
        )
        prompted = model(prompts, features="text").fit(data)
        server.shutdown()
    yield "prompts", prompted


def made_up_model(folder, topics):
    """An embedding model that averages random vectors, which are alike for the words of a topic.

    It spells out any other word, a letter at a time.
    """
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    random, letters = np.random.default_rng(0), [*ascii_lowercase, *"0123456789.,?!'"]
    vectors = {word: 0.1 * random.normal(size=16) for word in ["[PAD]", "[UNK]", *letters]}
    vectors |= {f"##{letter}": 0.1 * random.normal(size=16) for letter in letters}
    for axis, words in zip(np.eye(16), topics, strict=False):
        vectors |= {word: axis + 0.1 * random.normal(size=16) for word in words.split()}
    graph = helper.make_graph(
        [helper.make_node("Gather", ["words", "input_ids"], ["last_hidden_state"])],
        "made up",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, None)],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.array([*vectors.values()], "f4"), "words")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    marks = [
        {"id": at, "content": mark, "special": True} | flags
        for at, mark in enumerate(["[PAD]", "[UNK]"])
    ]
    pieces = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    pieces |= {"max_input_chars_per_word": 99, "vocab": {w: i for i, w in enumerate(vectors)}}
    tokenizer = {
        "version": "1.0",
        "added_tokens": marks,
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": None,
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": pieces,
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def embedding_models(data):
    """The kinds that need an embedding model."""
    described = wk.Rules(
        [{"name": "money", "label": "spam", "similar_to": ["Win a cash prize"]}],
        column="text",
        descriptions={"spam": "Offers of money", "ham": "Everyday life at home"},
    )
    yield "embeddings", wk.WeakClassifier(described, features=["text", "size"]).fit(data)
    with TemporaryDirectory() as scratch:
        topics = "prize cash offer offers money win", "lunch home thanks life everyday", "the"
        folder = made_up_model(Path(scratch, "made-up"), topics)
        fast = wk.WeakClassifier(described, features=["text", "size"], embeddings=folder, fast=True)
        yield "fast", fast.fit(data)


if __name__ == "__main__":
    folder, data, expected = Path(sys.argv[1]), table(), {}
    folder.mkdir()
    rows = data.head(12)
    rows.write_parquet(folder / "rows.parquet")
    for name, fitted in chain(models(data), embedding_models(data)):
        # A user's own estimator is promised only under the same scikit-learn.
        if name == "own_estimator" or name not in (sys.argv[2:] or [name]):
            continue
        fitted.save(folder / f"{name}.weakly")
        expected[name] = {
            "proba": fitted.predict_proba(rows).round(6).tolist(),
            "predicted": fitted.predict(rows).tolist(),
        }
        if (votes := votes_for(name, fitted, rows)) is not None:
            expected[name]["labels"] = fitted.label_model_.predict_proba(votes).round(6).tolist()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
