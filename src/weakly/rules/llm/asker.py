"""Getting one row's answer: with a constraint if that helps, and with room if the model reasons."""

from functools import partial

from weakly.rules.llm.choices import Answer, Choices
from weakly.rules.llm.client import Client, Failure
from weakly.rules.llm.options import Options
from weakly.rules.llm.replies import Reply
from weakly.rules.llm.subsets import Subset, Subsets


class Asker:
    """The first row is asked with no constraint, to learn what one would cost.

    On some servers it stops a model from reasoning, and on others it loses the log-probabilities.
    Where it might, it is kept for rows whose free reply names no choice.
    """

    def __init__(self, client: Client, instructions: str, choices: Choices | Subsets) -> None:
        self.options, self.choices = Options(client, instructions, choices), choices
        self.has_replied = self.gives_logprobs = self.constraint_harms = False
        self.cut_off_lead = 0  # how many more replies the limit on tokens has cut off than not

    def ask(self, message: str, turns: int = 1) -> Reply | Failure:
        call = partial(self._call, message, turns)
        constraint = self.has_replied and not self.constraint_harms
        limit = self.cut_off_lead < 2
        if isinstance(result := call(constraint, limit), Failure):
            return result
        needs_room = limit and self.options.has("limit") and self._is_unfinished(result)
        if limit:
            self.cut_off_lead += 1 if needs_room else -1
        if needs_room:
            result = call(constraint=False, limit=False)
        elif constraint and self.options.has("constraint") and self._lacks_something(result):
            free = call(constraint=False, limit=limit)
            if isinstance(free, Reply) and not self._lacks_something(free):
                self.constraint_harms = True
            result = free if self._answer(free) else result
        if not constraint and self.options.has("constraint") and self._needs_constraint(result):
            forced = call(constraint=True, limit=not self.constraint_harms)
            result = forced if self._answer(forced) else result
        if isinstance(result, Failure):
            return result
        self.has_replied = True
        return self._unless_void(result)

    def _call(self, message: str, turns: int, constraint: bool, limit: bool) -> Reply | Failure:
        without = ["constraint"] * (not constraint) + ["limit"] * (not limit)
        if isinstance(result := self.options.call(message, without, turns), Reply):
            self.gives_logprobs |= bool(result.tokens)
            self.constraint_harms |= result.reasoned
        return result

    def _answer(self, result: Reply | Failure) -> Answer | Subset | None:
        return self.choices.answer_in(result) if isinstance(result, Reply) else None

    def _is_unfinished(self, reply: Reply) -> bool:
        return reply.is_cut_off and not ((answer := self._answer(reply)) and answer.is_final)

    def _lacks_something(self, reply: Reply) -> bool:
        return not reply.text or (self.gives_logprobs and not reply.tokens)

    def _needs_constraint(self, result: Reply | Failure) -> bool:
        if isinstance(result, Failure):  # given room, a small model may ramble without end
            return not self.constraint_harms
        return bool(result.text) and not self._answer(result)

    def _unless_void(self, reply: Reply) -> Reply | Failure:
        """A reply that is wrong is cached, and one that is missing must not be."""
        if reply.is_cut_off and not self._answer(reply):
            return Failure("row", "ran out of tokens before it answered.")
        return reply if reply.text else Failure("row", "gave an empty reply.")
