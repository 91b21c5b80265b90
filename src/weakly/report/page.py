"""The report: one HTML file that needs nothing else."""

import hashlib
from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from weakly.disk import StrPath, replacing
from weakly.templating import templates

if TYPE_CHECKING:
    from weakly.classifier import WeakClassifier


def write_report(
    model: "WeakClassifier",
    X: Any,
    y: Any = None,
    *,
    path: StrPath,
    by: Any = None,
    positives: Any = None,
    pos_label: Any = None,
    votes: Any = None,
) -> dict[str, Any]:
    """Write a page about `model` on the table `X` to `path`, and return its contents as plain data.

    The other arguments are those of `evaluate`. The page quotes some rows of `X`.
    """
    from weakly.advice.data import FittedModel
    from weakly.advice.overview import overview
    from weakly.tables.write import check_output

    table = FittedModel.of(model).predictor.encoder.open(X)
    check_output(path, table.files)
    data = overview(model, table, y, by, positives, pos_label, votes)
    page = _render(data, Path(table.name).name if table.files else None)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return data


def asset(name: str) -> str:
    """The text of a style sheet or script. "base.css" is shared with the other pages."""
    return (files("weakly.report") / "templates" / name).read_text("utf-8")


def _render(data: dict[str, Any], name: str | None) -> str:
    style, script = asset("base.css") + asset("report.css"), asset("report.js")
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = templates("weakly.report").get_template("report.html")
    return page.render(data, name=name, style=Markup(style), script=Markup(script), digest=digest)
