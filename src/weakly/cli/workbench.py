"""`weakly workbench`."""

from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from weakly.base.errors import WeaklyError, require
from weakly.cli import options
from weakly.cli.options import Asking, Data, Id, Positives, Reading


def workbench(
    context: Context,
    data: Data,
    reading: Reading,
    asking: Asking,
    rules: Annotated[
        Path | None,
        Option(metavar="FILE", help="The TOML file to edit or make. By default it is beside DATA."),
    ] = None,
    positives: Positives = None,
    negatives: Annotated[
        str | None, Option(metavar="FILE", help="A table of known negatives, or of their ids.")
    ] = None,
    id_column: Id = None,
    embedding_model: options.EmbeddingModel = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port, if not any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
) -> None:
    """Write rules, label rows and watch the model improve, on one page in your browser."""
    for module in ("filelock", "starlette", "uvicorn"):
        require(module, "workbench")
    from weakly.rules import LanguageModel
    from weakly.workbench.project.inputs import Inputs
    from weakly.workbench.server.app import serve

    if "-" in (data, positives, negatives):
        raise WeaklyError("The workbench needs a table on disk, which it can read again.")
    with options.working():
        table = reading.open(data, [id_column])
        lists = [
            reading.open(name, table.columns) if name else None for name in (positives, negatives)
        ]
    shared = [*vars(reading), "embedding_model"]
    inputs = Inputs(
        table,
        rules,
        positives=lists[0],
        negatives=lists[1],
        id_column=id_column and table.find(id_column),
        llm=LanguageModel.current(*astuple(asking)),
        embedding_model=embedding_model,
        flags=_as_given(context, shared),
        llm_flags=_as_given(context, list(vars(asking))),
    )
    serve(inputs, port, browser)


def _as_given(context: Context, names: list[str]) -> list[str]:
    """These options of the running command, as another command would take them."""
    flags = []
    for option in context.command.params:
        given: Any = context.params[option.name] if option.name in names else None
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                flags.append(option.opts[0] + f"={value}" * (value is not True))
    return flags
