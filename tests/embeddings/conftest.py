import json

import pytest

from weakly.embeddings import onnx_model
from weakly.embeddings.location import fetch


@pytest.fixture(scope="session")
def model_folder(embedder, tmp_path_factory):
    """Makes a folder with the default model, or with one that gives other vectors."""

    def make(name, swap=()):
        folder = tmp_path_factory.mktemp("models") / name
        folder.mkdir()
        (folder / "model.onnx").symlink_to(fetch("onnx/model.onnx"))
        settings = fetch("tokenizer.json").read_bytes()
        if swap:
            changed = json.loads(settings)
            ids = changed["model"]["vocab"]
            ids[swap[0]], ids[swap[1]] = ids[swap[1]], ids[swap[0]]
            settings = json.dumps(changed).encode()
        (folder / "tokenizer.json").write_bytes(settings)
        return folder

    return make


@pytest.fixture(scope="session")
def other_folder(model_folder):
    return model_folder("in-house", swap=("can", "dog"))


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach a model."""
    texts, embed = [], onnx_model.OnnxModel.embed

    def recording(self, some):
        texts.extend(some)
        return embed(self, some)

    monkeypatch.setattr(onnx_model.OnnxModel, "embed", recording)
    return texts
