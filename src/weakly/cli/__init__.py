"""The `weakly` command. Its modules import the library only once a command runs."""

import sys
import warnings

import typer

from weakly.base.errors import WeaklyError, first_line
from weakly.base.version import __version__
from weakly.cli import (
    cache,
    compare,
    evaluate,
    explain,
    fit,
    label,
    llm,
    output,
    predict,
    suggest,
    workbench,
)
from weakly.cli.signals import exiting_on_signals

app = typer.Typer(
    help="Train a classifier from rules of thumb, known positives and a few true labels.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(llm.with_flags(fit.fit))
app.command()(predict.predict)
app.command()(compare.compare)
for command in (label.label, label.rules, evaluate.evaluate, evaluate.report, explain.explain):
    app.command()(llm.with_flags(command, saved_model=True))
for subcommand in suggest.app.registered_commands:
    assert subcommand.callback
    subcommand.callback = llm.with_flags(subcommand.callback, saved_model=True)
app.add_typer(suggest.app, name="suggest")
app.command()(llm.with_flags(workbench.workbench))
app.command()(cache.cache)


@app.command()
def playground(
    port: int = typer.Option(0, min=0, max=65535, help="The port, if not any free one."),
    browser: bool = typer.Option(True, help="Open the page in your browser."),
) -> None:
    """Try learning from positives alone on a toy, in your browser."""
    from weakly.playground import serve

    serve(port, browser)


@app.callback(invoke_without_command=True)
def _version(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    if version:
        print(f"weakly {__version__}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    output.escape_unprintable()
    with warnings.catch_warnings(), exiting_on_signals():
        warnings.showwarning = output.show_warning
        try:
            app(arguments, prog_name="weakly")
        except (WeaklyError, OSError, MemoryError) as error:
            output.show_error(first_line(error))
            sys.exit(1)
