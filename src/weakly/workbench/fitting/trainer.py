"""The server's end of the process that fits. No call here waits for that process."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from weakly.workbench.fitting.jobs import Failed, Order
from weakly.workbench.project.inputs import Inputs

PYTHON = [sys.executable, "-P", "-m"]  # -P: no file in the user's folder is taken for a module


class Trainer:
    def __init__(self, inputs: Inputs, receive: Callable[[Any], None]) -> None:
        """`receive` is called, on another thread, with each step's name and each result."""
        self.receive, self.order, self.is_closed = receive, Order(None), False
        self.process = subprocess.Popen(
            [*PYTHON, "weakly.workbench.fitting.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C is for the server. In a session of its own, Linux would ignore its niceness.
            process_group=0,
        )
        self.outbox: SimpleQueue[Any] = SimpleQueue()
        self.outbox.put(inputs)
        for target in (self._send, self._listen):
            threading.Thread(target=target, daemon=True).start()

    def ask(self, order: Order) -> None:
        if order != self.order:
            self.order = order
            self.outbox.put(order)

    @property
    def has_stopped(self) -> bool:
        return self.process.poll() is not None

    def close(self) -> None:
        self.is_closed = True
        self.outbox.put(None)
        self.process.kill()
        self.process.wait()

    def _send(self) -> None:
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as stream:
            for message in iter(self.outbox.get, None):
                pickle.dump(message, stream)
                stream.flush()

    def _listen(self) -> None:
        assert self.process.stdout
        with suppress(EOFError, pickle.UnpicklingError), self.process.stdout as stream:
            while not self.is_closed:
                self.receive(pickle.load(stream))
        self.process.wait()
        if not self.is_closed:
            self.receive(Failed(self.order, "its process stopped, perhaps for lack of memory."))
