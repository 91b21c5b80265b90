"""The `weakly` command. Its modules import the library only once a command runs."""

import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import typer

from weakly.base.errors import WeaklyError, first_line
from weakly.base.version import __version__
from weakly.cli import (
    cache,
    compare,
    count,
    evaluate,
    explain,
    export,
    label,
    output,
    predict,
    suggest,
    workbench,
)
from weakly.cli.fit import command as fit_command
from weakly.cli.options import with_groups

app = typer.Typer(
    help="Train a classifier from rules of thumb, known positives and a few true labels.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
suggest_app = typer.Typer(
    help="Suggest rules to add, rows to label, or labels to check.", no_args_is_help=True
)
for command in (
    *(fit_command.fit, predict.predict, count.count, compare.compare, label.label, label.rules),
    *(evaluate.evaluate, evaluate.report, explain.explain, export.export),
    *(workbench.workbench, cache.cache),
):
    app.command()(with_groups(command))
for subcommand in suggest.rules, suggest.rows, suggest.fixes:
    suggest_app.command()(with_groups(subcommand))
app.add_typer(suggest_app, name="suggest")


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


_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Turn these signals into SystemExit, so that unfinished files are removed on the way out."""
    with ExitStack() as restore:
        for stop in _STOPS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(stop) == signal.SIG_DFL:  # nohup, for one, has it ignored
                signal.signal(stop, lambda number, _: sys.exit(128 + number))
                restore.callback(signal.signal, stop, signal.SIG_DFL)
        yield
