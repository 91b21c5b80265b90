"""Other models, which need the sentence-transformers library and the network."""

import numpy as np
import pytest

import weakly as wk
from weakly.embeddings.location import locate, open_model
from weakly.embeddings.onnx_model import OnnxModel

pytestmark = pytest.mark.integration
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = [
    "Zoë's café, 2026!",
    "东京 is large",
    "Die Rechnung ist FALSCH 😡",
    "ﬁne  ½\tprice",
    "a " * 99,
]


@pytest.mark.usefixtures("embedder")  # which skips offline
def test_a_model_fitted_on_english_reads_other_languages(tmp_path):
    billing = ["I want my money back", "The invoice is wrong", "You charged me twice", "Too costly"]
    bug = ["The app crashes", "I get an error message", "The screen freezes", "It won't start up"]
    model = wk.WeakClassifier(embeddings="multilingual")
    model.fit({"text": billing + bug}, ["billing"] * 4 + ["bug"] * 4).save(tmp_path / "model")
    new = {
        "text": ["Die Rechnung ist zu hoch", "L'application plante", "请退款", "Ошибка на экране"]
    }
    assert wk.load(tmp_path / "model").predict(new).tolist() == ["billing", "bug"] * 2


def test_both_runtimes_give_one_model_the_same_vectors(embedder, tmp_path):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    reference.save(str(tmp_path))
    texts = ["Zoë's café, 2026!", "东京 is large", "a [SEP] b"]
    assert embedder(texts) == pytest.approx(reference.encode(texts), abs=1e-5)
    long = ["The team won the cup. " * 60 + "Prices rose again. " * 60]
    on_torch = embedder.opened(tmp_path)
    assert on_torch(texts) == pytest.approx(embedder(texts), abs=1e-5)
    assert np.vdot(on_torch(long), embedder(long)) > 0.999
    assert np.vdot(reference.encode(long), embedder(long)) < 0.99  # it reads only the start


def exported(model, folder):
    """The model's own files, with an ONNX graph of its transformer beside them."""
    import torch

    class Tokens(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = model[0].auto_model

        def forward(self, ids, mask, positions):
            return self.inner(input_ids=ids, attention_mask=mask, position_ids=positions)[0]

    model.save(str(folder))
    names, ids = ["input_ids", "attention_mask", "position_ids"], torch.arange(5, 15).view(2, 5)
    torch.onnx.export(
        Tokens().eval(),
        (ids, (ids < 14).long(), ids.clone()),
        folder / "model.onnx",
        input_names=names,
        output_names=["tokens"],
        dynamic_axes={name: {0: "texts", 1: "tokens"} for name in [*names, "tokens"]},
        dynamo=False,
    )
    assert isinstance(open_model(locate(folder)), OnnxModel)
    return folder


@pytest.mark.usefixtures("embedder")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        (MULTILINGUAL, ""),
        ("intfloat/e5-small-v2", "query: "),
        ("sentence-transformers/all-mpnet-base-v2", ""),
    ],
)
def test_vectors_are_those_of_sentence_transformers(name, prefix, tmp_path):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name)
    expected = model.encode([prefix + text for text in TEXTS], normalize_embeddings=True)
    folder = exported(model, tmp_path / name)
    for source in (name, folder):
        assert wk.embed(TEXTS, source) == pytest.approx(expected, abs=1e-5)
    long = ["The team won the cup. " * 90 + "Prices rose again. " * 90]
    assert np.vdot(wk.embed(long, name), wk.embed(long, folder)) > 0.999


@pytest.mark.usefixtures("embedder")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_so_are_those_of_every_pooling_with_a_prompt_and_a_dense_layer(tmp_path):
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling

    torch.manual_seed(0)
    transformer = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")[0]
    pooling = Pooling(384, Pooling.POOLING_MODES, include_prompt=False)
    model = SentenceTransformer(
        modules=[transformer, pooling, Dense(6 * 384, 32)],
        prompts={"own": "The topic of: "},
        default_prompt_name="own",
        truncate_dim=16,
    )
    expected = model.encode(TEXTS, normalize_embeddings=True)
    model.save(str(tmp_path / "torch"))
    for folder in (tmp_path / "torch", exported(model, tmp_path / "onnx")):
        assert wk.embed(TEXTS, folder) == pytest.approx(expected, abs=1e-5)
