"""Votes that this process has computed, so that no rule need run twice on the same cells."""

from collections import OrderedDict
from collections.abc import Hashable
from threading import Lock
from typing import Any

from numpy.typing import NDArray

_MOST_BYTES = 64 * 2**20
_BYTES_AN_ENTRY = 500  # its key and its arrays' headers


class Memory:
    """Tuples of arrays by key. Those unused for longest make room."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._entries: OrderedDict[Hashable, tuple[NDArray | None, ...]] = OrderedDict()
        self._bytes = 0
        self._lock = Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: Hashable, arrays: tuple[NDArray | None, ...]) -> None:
        if _size(arrays) > self.most_bytes // 2:
            return
        with self._lock:
            if key in self._entries:
                self._bytes -= _size(self._entries.pop(key))
            self._entries[key] = arrays
            self._bytes += _size(arrays)
            while self._bytes > self.most_bytes:
                self._bytes -= _size(self._entries.popitem(last=False)[1])

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._bytes = 0


def _size(arrays: tuple[NDArray | None, ...]) -> int:
    return _BYTES_AN_ENTRY + sum(array.nbytes for array in arrays if array is not None)


remembered = Memory(_MOST_BYTES)
