"""A fast model against the same fit without `fast`: accuracy, and rows predicted a second.

    python benchmarks/fast.py ../shared/data [--sample-size N]
    python benchmarks/fast.py ../shared/data --speed
    python benchmarks/fast.py ../shared/data --million

`--sample-size` has the fast fit embed only so many rows. `--speed` times `predict` on test rows
that no cache holds. `--million` runs `weakly fit --fast` and `weakly predict` from an empty cache,
on a million distinct texts, each made of halves of two news texts of one class.
"""
