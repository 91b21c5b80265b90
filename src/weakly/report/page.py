"""The report: one HTML file that needs nothing else."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from markupsafe import Markup

from weakly.advice.explain.overview import Overview, overview
from weakly.advice.multilabel import overview as multilabel
from weakly.advice.multilabel.data import Data, MultiLabelData, data_for
from weakly.base.disk import StrPath, replacing
from weakly.base.errors import collected_warnings
from weakly.classifier import WeakClassifier
from weakly.multilabel import WeakMultiLabelClassifier
from weakly.pages.templating import templates
from weakly.report import layout
from weakly.tables import check_output

Contents = Overview | multilabel.MultiLabelOverview


def write_report(
    model: WeakClassifier | WeakMultiLabelClassifier,
    X: Any,
    y: Any = None,
    *,
    path: StrPath,
    by: Any = None,
    positives: Any = None,
    pos_label: Any = None,
    id_column: str | None = None,
    votes: Any = None,
) -> Contents:
    """Write one self-contained page about a model, its rules and its predictions on a table.

    Parameters
    ----------
    model, X, y : object
        As for `evaluate`. The page quotes some rows of `X`.
    path : str or path
        The HTML file to write.
    by, positives, pos_label, id_column, votes : object, optional
        As for `evaluate`, but `by` needs no labels.

    Returns
    -------
    dict
        The page's contents as plain data, with the keys that docs/advice.md lists.
    """
    with collected_warnings() as warnings:
        data = data_for(model, X, y, votes, positives, id_column, pos_label)
        return write(data, path, by, warnings)


def write(data: Data, path: StrPath, by: Any, warnings: Sequence[str]) -> Contents:
    """`warnings` is still being collected, and has been since before the table was read."""
    table = data.table
    lists = data.external.values() if isinstance(data, MultiLabelData) else [data.external]
    check_output(path, [file for each in (table, *lists) if each for file in each.files])
    contents = (
        multilabel.overview(data, by) if isinstance(data, MultiLabelData) else overview(data, by)
    )
    contents["warnings"] = list(dict.fromkeys([*contents["warnings"], *warnings]))
    contents["evaluation"]["warnings"] = contents["warnings"]
    page = _render(contents, Path(table.name).name if table.files else None)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return contents


def _render(contents: Contents, name: str | None) -> str:
    own, shared = files("weakly.report") / "templates", files("weakly.pages") / "styles"
    style = "".join(each.read_text("utf-8") for each in (shared / "base.css", own / "report.css"))
    script = (own / "report.js").read_text("utf-8")
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = "multilabel.html" if "multilabel" in contents else "report.html"
    environment = templates("weakly.report")
    environment.globals["layout"] = layout
    return environment.get_template(template).render(
        contents, name=name, style=Markup(style), script=Markup(script), digest=digest
    )
