"""`weakly export`."""

from typing import Annotated

from typer import Option

from weakly.base.errors import collected_warnings
from weakly.cli import options, output
from weakly.cli.options import Json, Model, Trust

Output = Annotated[str, Option("--output", "-o", metavar="FILE", help="An .onnx or .sql file.")]


def export(model: Model, path: Output, trust: Trust = None, as_json: Json = False) -> None:
    """Write MODEL as ONNX or SQL, which runs without weakly."""
    from weakly.tables import check_output

    check_output(path, [model])
    with collected_warnings() as warnings:
        result = options.load_model(model, trust).export(path)
    if as_json:
        output.show_json({**result, "warnings": warnings})
        return
    output.say(f"Wrote {' and '.join(result['files'])}.")
    output.say(
        f"Checked with {result['checked_with']} on {result['checked_rows']:,} made-up rows, with "
        "missing, unseen and extreme values: it decides as the model does, and its probabilities "
        f"differ by at most {result['largest_difference']:.1g}."
    )
    if path.lower().endswith(".sql"):
        output.say("If PostgreSQL is slow to start it, as it may be with trees, SET jit = off.")
