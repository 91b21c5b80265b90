"""Other models, which need the sentence-transformers library and the network."""

import numpy as np
import pytest

import weakly as wk

pytestmark = pytest.mark.integration
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.mark.usefixtures("embedder")  # which skips offline
def test_a_model_fitted_on_english_reads_other_languages(tmp_path):
    billing = ["I want my money back", "The invoice is wrong", "You charged me twice", "Too costly"]
    bug = ["The app crashes", "I get an error message", "The screen freezes", "It won't start up"]
    model = wk.WeakClassifier(embeddings=MULTILINGUAL)
    model.fit({"text": billing + bug}, ["billing"] * 4 + ["bug"] * 4).save(tmp_path / "model")
    new = {
        "text": ["Die Rechnung ist zu hoch", "L'application plante", "请退款", "Ошибка на экране"]
    }
    again = wk.load(tmp_path / "model", embeddings=MULTILINGUAL)
    assert again.predict(new).tolist() == ["billing", "bug"] * 2
    with pytest.raises(wk.WeaklyError, match=MULTILINGUAL):
        wk.load(tmp_path / "model").predict(new)


def test_both_runtimes_give_one_model_the_same_vectors(embedder, tmp_path):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    reference.save(str(tmp_path))
    texts = ["Zoë's café, 2026!", "东京 is large", "a [SEP] b"]
    assert embedder(texts) == pytest.approx(reference.encode(texts), abs=1e-5)
    long = ["The team won the cup. " * 60 + "Prices rose again. " * 60]
    on_torch = embedder.found_at(tmp_path)
    assert on_torch(texts) == pytest.approx(embedder(texts), abs=1e-5)
    assert np.vdot(on_torch(long), embedder(long)) > 0.999
    assert np.vdot(reference.encode(long), embedder(long)) < 0.99  # it reads only the start
