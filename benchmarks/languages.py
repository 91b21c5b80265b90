"""Other languages: when the English model warns, and what the multilingual one gains.

    mkdir -p LISTS/partial
    apt-get update -o Dir::State::Lists=$PWD/LISTS \\
        -o Acquire::Languages=da,de,en,es,fr,it,ja,nl,pl,pt_BR,ru,zh_CN
    python benchmarks/languages.py DATA LISTS

The texts are Debian's descriptions of its packages, as its translators wrote them. The task is to
tell a package's section from them, given one model-written English description of each of six
sections. A text is the first 300 characters. The figure is accuracy on the rows that were fitted,
of which there are up to 100 a section.

The last table has the English sets of DATA, on which a warning would be a false alarm, and the
share of their texts that count as gibberish. Random strings, which all should, are beside them.
"""

import argparse
import re
import string
import subprocess
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from common import print_table

import weakly as wk
from weakly.base.errors import collected_warnings
from weakly.embeddings import load_embedder
from weakly.features.embedding import Embedding

SECTIONS = {
    "games": "A game to play",
    "sound": "Playing, recording or editing music and sound",
    "graphics": "Drawing, viewing or editing pictures",
    "mail": "Sending, reading or filtering email",
    "science": "Scientific research in biology, chemistry or physics",
    "admin": "Administering a computer system",
}


def records(path, pattern):
    command = ["/usr/lib/apt/apt-helper", "cat-file", path]
    content = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    found = (re.search(pattern, record, re.S) for record in content.split("\n\n"))
    return dict(each.groups() for each in found if each)


def translations(lists):
    largest = max(lists.glob("*_Packages*"), key=lambda path: path.stat().st_size)
    sections = records(largest, r"Package: (\S+).*\nSection: (\S+)")
    for path in sorted(lists.glob(largest.name.split("binary")[0] + "i18n_Translation-*")):
        language = path.name.split("Translation-")[1][:2]
        texts = records(path, rf"Package: (\S+).*\nDescription-{language}\S*: (.*)")
        rows = [(" ".join(text.split())[:300], sections.get(name)) for name, text in texts.items()]
        table = pl.DataFrame(rows, ["text", "section"], orient="row")
        table = table.filter(pl.col("section").is_in(SECTIONS)).unique("text", maintain_order=True)
        table = table.sample(fraction=1, shuffle=True, seed=0)
        yield language, table.group_by("section", maintain_order=True).head(100)


def by_language(table):
    rules, row = wk.Rules([], descriptions=SECTIONS), [len(table)]
    for name in (True, "multilingual"):
        model = wk.WeakClassifier(rules, embeddings=name).fit(table.select("text"))
        row.append(100 * float((model.predict(table) == table["section"].to_numpy()).mean()))
        row.append("yes" if any("languages" in each for each in model.warnings_) else "no")
    return row


def unread(train, test):
    """Whether the default model warns, and the share of `test` that it takes for gibberish."""
    with collected_warnings() as messages:
        embedding, _ = Embedding.fit_encode(["text"], load_embedder(), train)
    return "yes" if messages else "no", 100 * float((~embedding.encode(test).any(axis=1)).mean())


def random_texts(letters):
    random = np.random.default_rng(1)

    def word():
        return "".join(random.choice(list(letters), random.integers(3, 10)))

    texts = [" ".join(word() for _ in range(random.integers(1, 6))) for _ in range(500)]
    return pl.DataFrame({"text": texts})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("lists", type=Path, help="the folder of apt's lists")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wk.WeaklyWarning)
    rows = [[name, *by_language(table)] for name, table in translations(arguments.lists)]
    print_table(["Language", "Rows", "Default", "Warns", "Multilingual", "Warns"], rows)

    rows = []
    for path in sorted(arguments.data.glob("[rt]*/*/test.parquet")):
        train, test = pl.read_parquet(path.with_name("train.parquet")), pl.read_parquet(path)
        if "text" in train.columns and not re.search("hausa|_llm|_skewed", path.parent.name):
            rows.append([path.parent.name, *unread(train[:1000], test[:500])])
    for name, letters in {
        "letters": string.ascii_lowercase,
        "one row of keys": "asdfghjkl",
    }.items():
        rows.append([f"random {name}", "", unread(train[:1000], random_texts(letters))[1]])
    print_table(["Set", "Warns", "Gibberish, %"], rows)


if __name__ == "__main__":
    main()
