import numpy as np
import polars as pl

from weakly.base.names import UNKNOWN
from weakly.compute.blocks import Blocks
from weakly.dataset.rows import Rows, census, draw


def test_a_sample_holds_no_more_text_than_its_own():
    n = 20_000
    texts = pl.DataFrame({"text": [f"a sentence too long to be inlined, {i}" for i in range(n)]})
    no = np.zeros(n, bool)
    rows = Rows(texts, None, np.arange(n), np.full(n, UNKNOWN), no, no, no, no)

    sample = draw(Blocks.of(rows), census(rows), 200, seed=0)[0]

    drawn = sample.features["text"]
    assert drawn.to_list() == texts["text"].gather(sample.place).to_list()
    held = drawn.to_arrow(compat_level=pl.CompatLevel.newest()).get_total_buffer_size()
    assert held < 3 * drawn.str.len_bytes().sum()
