import polars as pl
import pytest

import weakly as wk
from weakly.advice.examples import LENGTH, excerpts


@pytest.mark.parametrize(
    ("keys", "text", "marked"),
    [
        ({"keywords": ["cat"]}, "a Cat, concatenated\n\n CAT", ["Cat", "CAT"]),
        ({"keywords": ["check out", "c++"]}, "Check \n out my C++!", ["Check out", "C++"]),
        ({"keywords": ["strasse", "café"]}, "😀 Straße ﬁn cafe\u0301", ["Straße", "café"]),
        ({"keywords": "发票"}, "请给我发票吧", ["发票"]),
        ({"keywords": ["end"]}, "ending " * 200 + "the end", ["end"]),
        ({"pattern": r"\d{3}$"}, "123 " * 100 + "456", ["456"]),
        ({"pattern": r"(?i)^\s*who\b"}, "  Who is who", ["Who"]),
        ({"pattern": r"(a|aa)+$"}, "a" * 60 + "b", []),
        ({"when": "x > 3"}, 4.5, ["4.5"]),
    ],
)
def test_matches_are_marked(keys, text, marked):
    voter = wk.Rules([{"name": "r", "label": 1, **keys}], [0, 1], column="x").voters["r"]
    (found,) = excerpts(pl.DataFrame({"other": "cat", "x": [text]}), ["x"], voter.spans)
    assert [found["text"][start:end] for start, end in found["matches"]] == marked
    assert found["text"].startswith("x: ") and len(found["text"]) <= LENGTH
