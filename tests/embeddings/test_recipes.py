"""Tiny models, whose vectors are worked out by hand: a token's is its word's plus its place's."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file

import weakly as wk
from weakly.embeddings import Embedder, load_embedder

pytestmark = pytest.mark.usefixtures("empty_cache")
WORDS = ["[UNK]", "<s>", "</s>", "query", ":", "red", "sea", "war", "jam", "a"]
RANDOM = np.random.default_rng(0)
OF_WORD, OF_PLACE = (RANDOM.normal(size=(n, 8)).astype("f4") for n in (len(WORDS), 12))
PROMPT = {"prompts": {"own": "jam ", "other": "war "}, "default_prompt_name": "own"}


def tokens(text, first=0):
    ids = [WORDS.index(word) for word in text.split()]
    return OF_WORD[ids] + OF_PLACE[first : first + len(ids)]


def unit(vector):
    return pytest.approx(vector / np.linalg.norm(vector), abs=1e-5)


def modules(*kinds):
    return [
        {"path": f"{at}_{kind}" if at else "", "type": f"sentence_transformers.models.{kind}"}
        for at, kind in enumerate(["Transformer", *kinds])
    ]


def make(folder, files=(), marks="<s> $ </s>", table=OF_WORD, external=False, more_inputs=()):
    """The graph fails on more than 12 tokens, as a real one does past its longest input."""
    (folder / "onnx").mkdir(parents=True)
    nodes = [
        helper.make_node("Gather", ["words", "input_ids"], ["by_word"]),
        helper.make_node("Gather", ["places", "position_ids"], ["by_place"]),
        helper.make_node("Add", ["by_word", "by_place"], ["last_hidden_state"]),
        helper.make_node("ReduceMin", ["last_hidden_state"], ["pooler"], axes=[1], keepdims=0),
    ]
    inputs = dict.fromkeys(["position_ids", *more_inputs], TensorProto.INT64)
    inputs["input_ids"] = TensorProto.INT32
    outputs = dict.fromkeys(["pooler", "last_hidden_state"], TensorProto.FLOAT)
    ports = [
        [helper.make_tensor_value_info(name, kind, None) for name, kind in each.items()]
        for each in (inputs, outputs)
    ]
    weights = [numpy_helper.from_array(table, "words"), numpy_helper.from_array(OF_PLACE, "places")]
    graph = helper.make_graph(nodes, "tiny", *ports, weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    apart = {"save_as_external_data": external, "location": "weights.bin", "size_threshold": 0}
    onnx.save(model, folder / "onnx/model.onnx", **apart)

    def piece(mark, name="A"):
        kind, name = ("Sequence", name) if mark == "$" else ("SpecialToken", mark)
        return {kind: {"id": name, "type_id": 0}}

    template = {
        "type": "TemplateProcessing",
        "single": [piece(mark) for mark in marks.split()],
        "pair": [piece("$"), piece("$", "B")],
        "special_tokens": {
            w: {"id": w, "ids": [WORDS.index(w)], "tokens": [w]} for w in WORDS[1:3]
        },
    }
    pieces = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    pieces |= {"max_input_chars_per_word": 99, "vocab": {w: i for i, w in enumerate(WORDS)}}
    tokenizer = {"version": "1.0", "added_tokens": [], "normalizer": None, "decoder": None}
    tokenizer |= {"pre_tokenizer": {"type": "BertPreTokenizer"}, "post_processor": template}
    files = dict(files)
    files["tokenizer.json"] = tokenizer | {"model": pieces} | files.get("tokenizer.json", {})
    if not any("max_" in json.dumps(each).replace("max_input", "") for each in files.values()):
        files.setdefault("sentence_bert_config.json", {})["max_seq_length"] = 12
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder


@pytest.mark.parametrize("marks", ["$", "$ </s>", "<s> $ </s>", "<s> <s> $ </s>"])
def test_any_number_of_special_tokens(marks, tmp_path):
    expected = tokens(marks.replace("$", "red sea")).mean(axis=0)
    assert wk.embed(["red sea"], make(tmp_path, marks=marks))[0] == unit(expected)


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda t: t[0]),
        ({"pooling_mode": "lasttoken"}, lambda t: t[3]),
        ({"pooling_mode": "max"}, lambda t: t.max(axis=0)),
        ({"pooling_mode": "weightedmean"}, lambda t: [1, 2, 3, 4] @ t),
        ({"pooling_mode": ["mean_sqrt_len_tokens", "cls"]}, lambda t: [*t.sum(axis=0) / 2, *t[0]]),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True},
            lambda t: [*t[0], *t.mean(axis=0)],
        ),
    ],
)
def test_pooling(settings, pool, tmp_path):
    files = {"modules.json": modules("Pooling", "Normalize"), "1_Pooling/config.json": settings}
    expected = np.array(pool(tokens("<s> red sea </s>")))
    assert wk.embed(["red sea"], make(tmp_path, files))[0] == unit(expected)


def test_a_dense_layer_and_fewer_dimensions(tmp_path):
    files = {"modules.json": modules("Pooling", "Dense"), "2_Dense/config.json": {}}
    folder = make(tmp_path, files | {"config_sentence_transformers.json": {"truncate_dim": 3}})
    weight, bias = OF_PLACE[:5] / 4, OF_WORD[0, :5]
    save_file({"linear.weight": weight, "linear.bias": bias}, folder / "2_Dense/model.safetensors")
    expected = np.tanh(weight @ tokens("<s> red </s>").mean(axis=0) + bias)[:3]
    assert wk.embed(["red"], folder)[0] == unit(expected)


@pytest.mark.parametrize(("is_pooled", "first"), [(True, 0), (False, 2)])
def test_the_default_prompt(is_pooled, first, tmp_path):
    files = {"config_sentence_transformers.json": PROMPT}
    files |= {"1_Pooling/config.json": {"include_prompt": is_pooled}}
    files |= {"sentence_bert_config.json": {"do_lower_case": True}}
    expected = tokens("<s> jam red </s>")[first:].mean(axis=0)
    assert wk.embed(["RED"], make(tmp_path, files))[0] == unit(expected)


@pytest.mark.parametrize(
    ("files", "first"),
    [
        ({"sentence_roberta_config.json": {"max_seq_length": 8}}, 0),
        ({"tokenizer_config.json": {"model_max_length": 8}}, 0),
        ({"tokenizer.json": {"truncation": {"max_length": 8}}}, 0),
        (
            {
                "tokenizer_config.json": {"model_max_length": 10**30},
                "config.json": {"max_position_embeddings": 10, "model_type": "xlm-roberta"},
            },
            2,
        ),
    ],
)
def test_the_longest_input_wherever_it_is_stated(files, first, tmp_path):
    """Each window holds five words, after the prompt."""
    folder = make(tmp_path, files | {"config_sentence_transformers.json": PROMPT})
    halves = [tokens(f"<s> jam {word * 5} </s>", first).mean(axis=0) for word in ("red ", "sea ")]
    expected = sum(half / np.linalg.norm(half) for half in halves)
    assert wk.embed(["red " * 5 + "sea " * 5], folder)[0] == unit(expected)


def test_e5_gets_its_prefix_and_keeps_it_under_another_name(tmp_path):
    embedder = load_embedder(make(tmp_path / "multilingual-e5-base"))
    expected = unit(tokens("<s> query : red </s>").mean(axis=0))
    assert embedder(["red"])[0] == expected
    assert embedder.opened(make(tmp_path / "copy"))(["red"])[0] == expected


def test_a_folder_runs_for_a_version_2_file_as_it_did(tmp_path):
    """That is with no prompt or prefix."""
    probe = load_embedder(make(tmp_path / "plain")).probe
    folder = make(tmp_path / "e5-small", {"config_sentence_transformers.json": PROMPT})
    embedder = Embedder("e5-small", probe).opened(folder)
    assert embedder(["red"])[0] == unit(tokens("<s> red </s>").mean(axis=0))


def test_models_that_differ_in_anything_share_no_vector(tmp_path):
    changes = [
        {"external": True},
        {"external": True, "table": -OF_WORD},
        {"files": {"1_Pooling/config.json": {"pooling_mode": "cls"}}},
        {"files": {"1_Pooling/config.json": {"pooling_mode": "max"}}},
        {"files": {"config_sentence_transformers.json": PROMPT}},
        {"marks": "$"},
    ]
    folders = [make(tmp_path / str(at), **each) for at, each in enumerate(changes)]
    assert len({wk.embed(["red"], each).tobytes() for each in folders}) == len(changes)
    settings = folders[2] / "1_Pooling/config.json"
    settings.write_text('{"pooling_mode": "max"}')
    os.utime(settings, (2**32, 2**32))
    assert (wk.embed(["red"], folders[2]) == wk.embed(["red"], folders[3])).all()


def test_similar_to_suits_a_model_whose_cosines_run_high(tmp_path):
    """A common part puts all texts near each other, as in e5."""
    table = OF_WORD * 3 + 12
    table[0] = 12
    folder = make(tmp_path, table=table, marks="$")
    embedder = load_embedder(folder)
    assert (embedder(["war"]) @ embedder(["red"]).T).item() > 0.75
    rules = wk.Rules([{"name": "r", "label": "a", "similar_to": "red"}], ["a", "b"], column="text")
    assert rules.using(embedder).apply({"text": ["red", "war"]}).covered.tolist() == [True, False]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"files": {"modules.json": modules("Pooling", "LayerNorm")}}, "Pooling, LayerNorm"),
        ({"more_inputs": ["task_id"]}, "takes task_id"),
    ],
)
def test_what_onnx_cannot_run_needs_sentence_transformers(change, cause, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(wk.WeaklyError, match=f"{cause}.*pip install sentence-transformers"):
        wk.embed(["red"], make(tmp_path, **change))


@pytest.fixture
def hub(tmp_path):
    """A stand-in for Hugging Face, at which every name has one tiny model."""
    pooling = {"1_Pooling/config.json": {"pooling_mode": "max"}}
    unwanted = dict.fromkeys(["model.safetensors", "onnx/model_O4.onnx"], "large")
    folder = make(tmp_path / "repository", pooling | unwanted, external=True)
    paths = [path for path in folder.rglob("*") if path.is_file()]
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    commit, fetched = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", set()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if "/resolve/" in self.path:
                fetched.add(name := self.path.split("/", 5)[5])
                body = files[name]
            elif "/tree/" in self.path:
                listed = [
                    {"type": "file", "path": name, "size": len(content), "oid": etag(content)}
                    for name, content in files.items()
                ]
                body = json.dumps(listed).encode()
            else:
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": "a/b", "sha": commit, "siblings": siblings}).encode()
            self.send_response(200)
            headers = {"X-Repo-Commit": commit, "ETag": etag(body), "Content-Length": len(body)}
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    def etag(content):
        return hashlib.sha1(content).hexdigest()

    def run(code, **more):
        address = f"http://127.0.0.1:{server.server_port}"
        settings = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "hub"), **more}
        script = (
            f"import sys; sys.modules['sentence_transformers'] = None; import weakly as wk; {code}"
        )
        return subprocess.run(
            [sys.executable, "-c", script],
            env={k: v for k, v in os.environ.items() if k != "HF_HUB_CACHE"} | settings,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield run, fetched
        server.shutdown()


def test_a_model_on_the_hub_runs_from_its_export_and_then_offline(hub):
    run, fetched = hub
    for more in ({}, {"HF_HUB_OFFLINE": "1", "WEAKLY_CACHE": "off"}):
        done = run("print(wk.embed(['red'], 'makers/tiny')[0].tolist())", **more)
        assert json.loads(done.stdout or "[]") == unit(tokens("<s> red </s>").max(axis=0)), done
    assert "onnx/weights.bin" in fetched
    assert not fetched & {"model.safetensors", "onnx/model_O4.onnx"}


def test_a_model_file_remembers_the_multilingual_model_and_can_check_for_it(hub, tmp_path):
    run, _ = hub
    fit = "wk.WeakClassifier(embeddings='multilingual').fit({'text': T * 9}, [1, 0] * 9)"
    assert not run(f"T = ['red sea red', 'war jam war']; {fit}.save('m')").returncode
    predict = "print(wk.load('m', embeddings=True).predict({'text': ['jam', 'sea']}))"
    assert run(predict, HF_HUB_OFFLINE="1").stdout == "[0 1]\n"
    bare = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "none")}
    assert not run("wk.load('m')", **bare).returncode
    assert "can't be fetched" in run("wk.load('m', embeddings=True)", **bare).stderr
