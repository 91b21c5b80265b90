import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import weakly as wk
from weakly.embeddings import load_embedder
from weakly.embeddings.windows import MAX_WINDOWS, windows

TEXTS = ["This is an example sentence", "Each sentence is converted"]


def test_vectors_are_those_of_sentence_transformers(embedder):
    """The expected values come from sentence-transformers 6.3 on PyTorch."""
    vectors = embedder(TEXTS)
    assert vectors.shape == (2, 384) and vectors.dtype == np.float32
    expected = [[0.067657, 0.063496, 0.048713], [0.086439, 0.102763, 0.005395]]
    assert vectors[:, :3] == pytest.approx(np.array(expected), abs=1e-5)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert not embedder([None, "", " \n"]).any()


def test_embed_takes_any_column_of_text(embedder):
    cells = [*TEXTS, None]
    columns = [cells, iter(cells), [*TEXTS, np.nan], np.array(cells), pl.Series(cells)]
    columns += [pd.Series(cells, dtype=kind) for kind in (object, "string", "category")]
    for texts in [*columns, pl.Series(cells).to_arrow()]:
        assert (wk.embed(texts) == embedder(cells)).all()
    assert wk.embed([]).shape == (0, 384)
    for texts in ("one text", {"text": TEXTS}, pd.DataFrame({"text": TEXTS}), [3]):
        with pytest.raises(wk.WeaklyError, match="`texts`"):
            wk.embed(texts)


def test_a_vector_depends_on_neither_its_batch_nor_the_threads(embedder, monkeypatch):
    monkeypatch.setenv("WEAKLY_CACHE", "off")
    texts = [f"{word} {'again ' * n}" for word in ("red", "sea", "war", "jam") for n in (0, 3, 20)]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    together = embedder(texts)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (together == np.vstack([embedder([text]) for text in texts])).all()


def test_nothing_is_embedded_twice(embedder, empty_cache, embedded):
    first = embedder([*TEXTS, TEXTS[0]])
    again = pickle.loads(pickle.dumps(embedder))([" New ", *TEXTS])
    assert sorted(embedded) == sorted([*TEXTS, "New"])
    assert (first[:2] == again[1:]).all()


def test_the_end_of_a_long_text_counts(embedder):
    start = "The committee met on Tuesday and approved the minutes. " * 150
    endings = ["The striker scored a goal. " * 30, "Bake the cake with sugar. " * 30]
    closeness = embedder([start + each for each in endings]) @ embedder(["football", "recipe"]).T
    assert closeness.argmax(axis=0).tolist() == [0, 1]


def test_windows_cover_a_text_until_it_is_too_long():
    for n_tokens in range(100):
        spans = [range(n_tokens)[span] for span in windows(n_tokens, 10)]
        assert len(spans) <= MAX_WINDOWS and max(map(len, spans)) <= 10
        assert (spans[0].start, spans[-1].stop) == (0, n_tokens)
        assert len(set().union(*spans)) == min(n_tokens, 10 * MAX_WINDOWS)


def test_a_folder_is_known_by_its_contents(embedder, model_folder, other_folder, embedded):
    expected = embedder(["Can I?"])
    copy, other = load_embedder(model_folder("copy")), load_embedder(other_folder)
    embedded.clear()
    assert (copy.name, other.name) == ("all-MiniLM-L6-v2", "in-house")
    assert (copy(["Can I?"]) == expected).all() and not embedded
    assert (other(["Dog I?"]) == expected).all()
    assert not np.allclose(other(["Can I?"]), expected, atol=0.01)


def test_what_is_no_model_is_refused_by_name(embedder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    (tmp_path / "model.onnx").write_text("no graph")
    (tmp_path / "tokenizer.json").write_text("{}")
    (tmp_path / "empty").mkdir()
    for model, message in [
        (tmp_path / "absent", "absent' is not a folder"),
        (tmp_path, "Can't open the embedding model"),
        (tmp_path / "empty", "has no model.onnx.*pip install sentence-transformers"),
        (3, "a model's name or a folder"),
    ]:
        with pytest.raises(wk.WeaklyError, match=message):
            load_embedder(model)


@pytest.mark.parametrize(
    ("setup", "message"),
    [("", "--embedding-model FOLDER"), ("sys.modules['onnxruntime'] = None", "'embeddings' extra")],
)
def test_offline_or_without_the_extra_the_error_says_what_to_do(setup, message, empty_cache):
    script = f"import sys; {setup}\nfrom weakly.embeddings import load_embedder; load_embedder()"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(empty_cache / "hub")}
    done = subprocess.run(
        [sys.executable, "-c", script], env=offline, capture_output=True, text=True
    )
    assert message in done.stderr.splitlines()[-1]
