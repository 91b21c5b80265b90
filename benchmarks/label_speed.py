"""Time and peak memory of `LabelModel` beside Snorkel's, each run in a process of its own.

    python benchmarks/label_speed.py DATA [--no-peers]

The time covers `from_matrix`, the fit and the prediction. The memory is the whole process's.
The last table times the fit alone, in CPU seconds, and gives the most memory that it allocates.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np

# rows, rules, classes, coverage
LARGE = (1_000_000, 50, 2, 0.1)
WIDE = (100_000, 1_200, 56, 0.005)
GROWTH = {
    "base": (100_000, 50, 2, 0.1),
    "10× the rows": LARGE,
    "10× the rules, as many votes a row": (100_000, 500, 2, 0.01),
    "10× the rules, 10× the votes a row": (100_000, 500, 2, 0.1),
}
FITS = [
    (600, 2_000, 2, 0.3),
    (3_000, 100, 4, 0.02),
    (3_000, 300, 20, 0.005),
    (3_000, 300, 77, 0.005),
    (30_000, 300, 25, 0.005),
    (30_000, 300, 50, 0.005),
    (30_000, 300, 100, 0.005),
]
TOO_WIDE_FOR_SNORKEL = 20_000  # rules × classes: it builds several square matrices of that side


def simulate(n_rows, n_rules, n_classes, coverage):
    """Independent rules. With more than two classes, each votes for one class only."""
    random = np.random.default_rng(0)
    truth = random.integers(n_classes, size=n_rows)
    matrix = np.full((n_rows, n_rules), -1, dtype=np.int8)
    for rule, precision in enumerate(random.uniform(0.6, 0.9, n_rules)):
        if n_classes == 2:
            rows = np.flatnonzero(random.random(n_rows) < coverage)
            matrix[rows, rule] = truth[rows] ^ (random.random(len(rows)) > precision)
        else:
            label = rule % n_classes
            rate = np.where(truth == label, precision, (1 - precision) / (n_classes - 1))
            matrix[random.random(n_rows) < coverage * n_classes * rate, rule] = label
    return matrix, truth, n_classes


def load(folder):
    from common import load_rules_set

    data = load_rules_set(Path(folder))
    return data.matrix, data.truth, data.n_classes


def weakly_labeller():
    from weakly import LabelModel, Votes

    def label(matrix, n_classes):
        votes = Votes.from_matrix(matrix, range(n_classes))
        return LabelModel().fit(votes).predict_proba(votes)

    return label


def snorkel_labeller():
    from snorkel.labeling.model import LabelModel

    def label(matrix, n_classes):
        model = LabelModel(cardinality=n_classes, verbose=False)
        model.fit(matrix, seed=0, progress_bar=False)
        return model.predict_proba(matrix)

    return label


def measure(contender, work, repeats):
    """Runs in the child process. Imports and making the data are not timed."""
    matrix, truth, n_classes = load(work) if isinstance(work, str) else simulate(*work)
    label = {"weakly": weakly_labeller, "snorkel": snorkel_labeller}[contender]()
    seconds = []
    for _ in range(repeats):
        proba, start = None, time.perf_counter()
        proba = label(matrix, n_classes)
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    covered = matrix.max(axis=1) >= 0
    accuracy = 100 * (proba.argmax(axis=1) == truth)[covered].mean()
    return min(seconds), megabytes, accuracy


def cost_of_fit(work):
    """CPU milliseconds, and the megabytes allocated at the peak."""
    from weakly import LabelModel, Votes

    matrix, _, n_classes = simulate(*work)
    votes = Votes.from_matrix(matrix, range(n_classes))
    tracemalloc.start()
    LabelModel().fit(votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    start = time.process_time()
    LabelModel().fit(votes)
    return 1000 * (time.process_time() - start), peak / 1e6


def run(contender, work, repeats):
    command = [sys.executable, __file__, "--child", json.dumps([contender, work, repeats])]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("--no-peers", action="store_true", help="leave Snorkel out")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each; the best counts")
    options = parser.parse_args()

    works = {
        "1M rows × 50 rules": LARGE,
        "semeval": str(options.data / "rules" / "semeval"),
        "100,000 rows × 1,200 rules × 56 classes": WIDE,
    }
    rows = []
    for name, work in works.items():
        ours = run("weakly", work, options.repeats)
        rows.append([name, "weakly", f"{ours[0]:.3f}", f"{ours[1]:,.0f}", ours[2], ""])
        fits = isinstance(work, str) or work[1] * work[2] < TOO_WIDE_FOR_SNORKEL
        if fits and not options.no_peers:
            theirs = run("snorkel", work, options.repeats)
            ratios = f"{theirs[0] / ours[0]:.1f}× the time, {theirs[1] / ours[1]:.1f}× the memory"
            rows.append(["", "Snorkel", f"{theirs[0]:.3f}", f"{theirs[1]:,.0f}", theirs[2], ratios])
    growth = {name: run("weakly", work, options.repeats) for name, work in GROWTH.items()}

    from common import print_table  # late, as a child's peak memory starts from its parent's

    print_table(["Work", "Tool", "Seconds", "Peak MB", "Accuracy", "Against weakly"], rows, 2)
    base = growth["base"][0]
    print_table(
        ["From 100,000 rows × 50 rules", "Seconds", "Ratio", "Peak MB"],
        [[name, f"{t:.3f}", t / base, f"{size:,.0f}"] for name, (t, size, _) in growth.items()],
    )
    print_table(
        ["Rows", "Rules", "Classes", "Coverage", "Fit, ms", "Added MB"],
        [[f"{w[0]:,}", f"{w[1]:,}", w[2], f"{w[3]:.1%}", *cost_of_fit(w)] for w in FITS],
        digits=0,
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(*json.loads(sys.argv[2]))))
    else:
        main()
