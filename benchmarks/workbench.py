"""How long the workbench's page waits for its server, on 100,000 rows of text.

    python benchmarks/workbench.py ../shared/data [--rows N] [--descriptions]

Each row joins the first half of one random agnews text to the second half of another. The real
command runs with the set's twelve keywords as rules, and is asked over HTTP what the page would
ask, while a second thread polls its state as the page does. A preview is one keystroke of a new
rule, with its figures and first 30 rows. A label is timed until it is on disk and the next row has
arrived. Requests count as "during a refit" if the server said so both before and after them.
With `--descriptions` the classes are described too, and the cache starts empty.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl
import tomlkit
from common import print_table

TYPED = {
    "keywords": ["the government, olympic", "oil prices, in the"],
    "pattern": [r"(?i)\bgoals?\b|\d+-\d+", r"[A-Z]\w+ Inc\."],
    "when": [
        "length(text) > 300 OR length(text) < 120",
        "text LIKE '%Google%' AND length(text) < 250",
    ],
}


def write_files(data: Path, folder: Path, n_rows: int, is_described: bool) -> list[str]:
    texts = pl.read_parquet(data / "topics/agnews/train.parquet")["text"].str.split(" ").to_list()
    pairs = np.random.default_rng(0).integers(len(texts), size=(n_rows, 2))
    rows = [texts[a][: len(texts[a]) // 2] + texts[b][len(texts[b]) // 2 :] for a, b in pairs]
    pl.DataFrame({"text": [" ".join(row) for row in rows]}).write_parquet(folder / "news.parquet")
    classes = json.loads((data / "topics/agnews/meta.json").read_text())["classes"]
    rules = [
        {"name": w, "label": c["name"], "keywords": [w]} for c in classes for w in c["keywords"]
    ]
    described = {each["name"]: each["description"] for each in classes if is_described}
    document = {"column": "text", "descriptions": described, "rule": rules}
    (folder / "news.rules.toml").write_text(tomlkit.dumps({k: v for k, v in document.items() if v}))
    return [each["name"] for each in classes]


class Page:
    def __init__(self, address: str, classes: list[str]) -> None:
        self.client = httpx.Client(base_url=f"{address}api/", trust_env=False, timeout=600)
        self.classes, self.times = classes, defaultdict(list)

    def is_fitting(self) -> bool:
        fit = self.client.post("state", json={}).json()["fit"]
        assert fit["phase"] != "failed", fit
        return fit["phase"] == "working"

    def timed(self, what: str, action: str, **arguments) -> dict:
        before, start = self.is_fitting(), time.perf_counter()
        response = self.client.post(action, json=arguments)
        milliseconds = 1000 * (time.perf_counter() - start)
        if response.is_success:  # half a pattern is refused at once, which would flatter
            self.times[what, before and self.is_fitting()].append(milliseconds)
        return response.json()

    def type_rules(self, which: int) -> None:
        for kind, texts in TYPED.items():
            for end in range(1, len(texts[which]) + 1):
                test = texts[which][:end]
                if kind == "keywords":
                    test = [word.strip() for word in test.split(",") if word.strip()]
                self.timed(
                    f"preview, {kind}", "search", keys={"label": self.classes[0], kind: test}
                )

    def label(self, n: int) -> None:
        card = self.client.post("next_row", json={"queue": "teach"}).json()
        for at in range(n):
            row, guess = card["row"]["row"], card["row"].get("guess", self.classes[at % 4])
            card = self.timed(
                "label, and the next row", "label", queue="teach", row=row, label=guess, was=None
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--descriptions", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        classes = write_files(arguments.data, Path(folder), arguments.rows, arguments.descriptions)
        os.environ["WEAKLY_CACHE"] = f"{folder}/cache"
        command = [sys.executable, "-m", "weakly", "workbench", "news.parquet", "--no-browser"]
        start, done = time.perf_counter(), threading.Event()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                page = Page(re.search(r"http://\S+", server.stdout.readline())[0], classes)
                page.is_fitting()
                opened = time.perf_counter() - start
                while not page.client.post("state", json={}).json()["model"] and page.is_fitting():
                    time.sleep(0.6)
                first = time.perf_counter() - start
                while page.is_fitting():
                    time.sleep(0.6)
                fitted = time.perf_counter() - start

                def poll() -> None:
                    while not done.wait(0.6):
                        page.is_fitting()

                poller = threading.Thread(target=poll, daemon=True)
                poller.start()
                page.type_rules(0)
                for _ in range(50):
                    page.timed("the next row", "next_row", queue="teach")
                page.label(100)
                page.type_rules(1)
                done.set()
                poller.join()
            finally:
                server.terminate()
    print(
        f"{arguments.rows:,} rows: open in {opened:.1f} s, a first model in {first:.0f} s, "
        f"and the full one in {fitted:.0f} s.\n"
    )
    print_table(
        ["Request", "During a refit", "Requests", "Median, ms", "95th percentile", "Slowest"],
        (
            [what, "yes" if is_busy else "no", len(times), *np.percentile(times, [50, 95, 100])]
            for (what, is_busy), times in sorted(page.times.items())
        ),
        digits=0,
    )


if __name__ == "__main__":
    main()
