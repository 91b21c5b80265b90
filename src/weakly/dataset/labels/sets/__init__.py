"""Labels that are sets of classes, in whatever form they come, as a matrix of rows × classes.

The matrix holds 1 where a row has the class, 0 where it lacks it, and UNKNOWN elsewhere.
Start at forms.py.
"""

from weakly.dataset.labels.sets.forms import as_label_sets, label_matrix

__all__ = ["as_label_sets", "label_matrix"]
