"""A run of calls to a server: how many at a time, and when to give up."""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue

from weakly.base.errors import WeaklyError
from weakly.rules.llm.asker import Asker
from weakly.rules.llm.choices import Choices
from weakly.rules.llm.client import Client, Failure
from weakly.rules.llm.language_model import count_from
from weakly.rules.llm.replies import Reply
from weakly.rules.llm.subsets import Subsets

_OPENING_ROWS = 2  # they settle the options, so they are asked alone
_TIMEOUTS_ALONE = 3  # of one row, before it fails
# After so many rows in a row have failed in this way, the fault may not be in the rows.
_SUSPECT_AFTER = {"row": 10, "refused": 10, "error": 3, "timeout": 1}

Outcome = tuple[str, Reply | Failure]


class Server:
    def __init__(self, url: str, model: str, instructions: str, choices: Choices | Subsets) -> None:
        self.concurrency = count_from("WEAKLY_LLM_CONCURRENCY", 8)
        self.client = Client(url, model)
        self.asker = Asker(self.client, instructions, choices)

    def replies(self, messages: Sequence[str], answered: str | None) -> Iterator[Outcome]:
        """Each message with its reply, or with why it has none, as they come.

        `answered` is a message that has had a reply. Asking it again tells bad rows from a bad
        server.
        """
        shortest = sorted(messages, key=len)[:_OPENING_ROWS]  # the least likely to be refused
        ordered = list(dict.fromkeys([*shortest, *messages]))
        outcomes, failures = _throttled(self.asker.ask, ordered, self.concurrency), 0
        with self.client.session, closing(outcomes):
            for done, (message, result) in enumerate(outcomes, 1):
                if isinstance(result, Reply):
                    answered, failures = message, 0
                else:
                    failures += 1
                    is_last = done == len(ordered)
                    # A few refused rows are no sign of anything, unless they are all that there is.
                    is_suspect = result.kind == "error" or (not answered and failures >= 3)
                    if failures >= _SUSPECT_AFTER[result.kind] or (is_last and is_suspect):
                        self._check(answered, result)
                        failures = 0
                yield message, result

    def _check(self, answered: str | None, failure: Failure) -> None:
        if answered is None:
            raise WeaklyError(f"{self.client.address} answered no call: it {failure.reason}")
        turns = 1 if failure.kind == "timeout" else self.concurrency  # other calls may be under way
        if isinstance(result := self.asker.ask(answered, turns), Failure):
            raise WeaklyError(f"{self.client.address} has stopped answering: it {result.reason}")


def _throttled(
    ask: Callable[[str, int], Reply | Failure], messages: Sequence[str], concurrency: int
) -> Generator[Outcome, None, None]:
    """Each call that times out beside others lowers the concurrency by one, and is made again.

    The server may still be working on such calls. So the next call waits for the rest to end, goes
    alone, and has time for each of them as well as for itself.
    """
    waiting, ended = deque(messages), SimpleQueue[Outcome | BaseException]()
    timeouts = Counter[str]()
    running = replied = abandoned = 0
    is_alone = True
    # Its threads are daemons, so Ctrl-C does not wait for a slow server.
    with ThreadPool(concurrency) as pool:
        while waiting or running:
            most = 1 if abandoned or replied < _OPENING_ROWS else concurrency
            while waiting and running < most:
                pool.apply_async(
                    lambda message, turns: (message, ask(message, turns)),
                    (waiting.popleft(), 1 + abandoned),
                    callback=ended.put,
                    error_callback=ended.put,
                )
                is_alone, running = not running, running + 1
            if isinstance(outcome := ended.get(), BaseException):
                raise outcome
            (message, result), running = outcome, running - 1
            replied += isinstance(result, Reply)
            if is_alone:
                abandoned = 0
            if isinstance(result, Failure) and result.kind == "timeout":
                if is_alone:
                    timeouts[message] += 1
                else:
                    abandoned, concurrency = abandoned + 1, max(1, concurrency - 1)
                if timeouts[message] < _TIMEOUTS_ALONE:
                    waiting.appendleft(message)
                    continue
            yield outcome
