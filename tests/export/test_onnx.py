"""What the ONNX model takes and gives, beyond the model's probabilities."""

import json
from datetime import time, timedelta

import numpy as np
import polars as pl
import pytest

import weakly as wk
from weakly.models import BoostedTrees

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore::weakly.WeaklyWarning")  # the rows drift by design
only_onnx = pytest.mark.parametrize("agrees", ["onnx"], indirect=True)


def test_it_is_standard_onnx(model, exported):
    saved = onnx.load(exported(model, ".onnx"))
    onnx.checker.check_model(saved, full_check=True)
    opsets = {each.domain: each.version for each in saved.opset_import}
    assert (saved.ir_version, opsets) == (8, {"": 17, "ai.onnx.ml": 3})
    metadata = {each.key: json.loads(each.value) for each in saved.metadata_props}
    assert metadata == {"classes": ["a", "b", "c"], "inputs": model.columns_}


@only_onnx
@pytest.mark.parametrize("end_model", [None, BoostedTrees(10)], ids=["linear", "trees"])
def test_vectors_durations_times_and_nul(end_model, agrees):
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    vectors = random.normal(size=(300, 3)) + y[:, None]
    vectors[:10, 1] = np.nan
    table = pl.DataFrame(
        {
            "vector": vectors,
            "wait": [timedelta(minutes=int(m)) for m in random.poisson(20 + 5 * y)],
            "at": [time(h, 30) for h in random.integers(20, size=300) + 3 * y],
            "code": [["a", "a\0b"][each] for each in y ^ (random.random(300) < 0.3)],
        }
    )
    model = wk.WeakClassifier(end_model=end_model).fit(table, y)
    assert len(model.columns_) == 4
    agrees(model, table)


@only_onnx
@pytest.mark.parametrize("n_rows", [0, 1])
def test_few_rows(n_rows, model, agrees, new_rows):
    agrees(model, new_rows[:n_rows])


def test_an_input_makes_way_for_an_output(table_of, tmp_path):
    table = table_of(0).select("label", predicted="size", predicted_="visits")
    model = wk.WeakClassifier(linear=True).fit(table, "label")
    model.export(path := tmp_path / "model.onnx")
    inputs = {"predicted__": np.array([30.0]), "predicted_": np.array([1.0])}
    proba, _ = onnxruntime.InferenceSession(path).run(None, inputs)
    assert proba == pytest.approx(model.predict_proba({"predicted": [30], "predicted_": [1]}), 1e-4)
