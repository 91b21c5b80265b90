"""A command that is told to stop cleans up, as it does on Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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
