"""The questions of `weakly fit --ask`. They go to standard error, apart from the results."""

import sys
from collections.abc import Mapping
from contextlib import nullcontext
from enum import Enum
from typing import TYPE_CHECKING, Any

import typer
from rich.columns import Columns
from rich.table import Table

from weakly.base import wording
from weakly.base.errors import quoted
from weakly.cli import output

if TYPE_CHECKING:
    from weakly.advice.suggest.interview import Asked, Interview, Question

_FEW_CLASSES, _LIKELIEST = 9, 5  # past a few, each row lists only its likeliest
_MOST_COLUMNS, _MOST_CHARACTERS = 20, 1500  # of a row, and of a cell
_MOST_CLASSES, _MOST_CHANGES = 12, 5  # in what changed

Command = Enum("Command", ["skip", "undo", "quit", "list"])


class Keys:
    """What each reply stands for: a class's name, or a command."""

    def __init__(self, classes: list[str]) -> None:
        from weakly.base.names import canonical

        self.classes, self.names = classes, [canonical(name) for name in classes]
        self.is_few = len(classes) <= _FEW_CLASSES
        # Were classes 0 and 1 given the keys 1 and 2, every answer would invite a slip.
        is_numbered = any(name.isdecimal() for name in self.names)
        self.of_class = classes if is_numbered else [str(n + 1) for n in range(len(classes))]
        self.of_command = {}
        for command in Command:
            spellings = command.name[0], command.name, f"/{command.name}"
            self.of_command[command] = next((s for s in spellings if s not in self.names), "")
        self.are_single = all(len(key) == 1 for key in (*self.of_class, *self.of_command.values()))

    def meanings(self, reply: str, in_part: bool) -> list[str | Command]:
        """A key or a whole name has one. With `in_part`, so may part of a name."""
        from weakly.base.names import canonical

        text, named = canonical(reply), list(zip(self.classes, self.names, strict=True))
        part = _spaced(text) if in_part and not text.isdecimal() else ""
        found: list[list[Any]] = [
            [
                name
                for name, key in zip(self.classes, self.of_class, strict=True)
                if reply in (key, name)
            ],
            [name for name, own in named if text == own],
            [each for each, key in self.of_command.items() if text in (key, each.name)],
            [name for name, own in named if part and part in _spaced(own)],
        ]
        return next(filter(None, found), [])

    def show(self, codes: list[int] | range) -> None:
        entries = [
            output.plain(f"[{key}]", "bold") + output.plain(f" {name}" * (key != name))
            for key, name in ((self.of_class[code], self.classes[code]) for code in codes)
        ]
        output.err.print(Columns(entries, padding=(0, 2)))

    @property
    def commands(self) -> str:
        shown = [each for each in Command if each != Command.list or not self.is_few]
        return "  ".join(f"[{self.of_command[each]}] {each.name}" for each in shown)


def _spaced(name: str) -> str:
    """So that "top up" finds `top_up` and `top-up`."""
    return name.replace("_", " ").replace("-", " ").strip()


def conduct(interview: "Interview") -> bool:
    """Ask until there are enough answers or the user stops, and say whether Ctrl-C did that."""
    from weakly.tables.sheet import SKIPPED

    keys, columns = Keys(interview.classes), interview.columns
    is_instant = keys.are_single and sys.stdin.isatty()
    how = "Press its key" if is_instant else "Type its key or part of its name, then Enter"
    output.tell(f"Which class is each row? {how}. Answers go to {interview.sheet.path} at once.")
    if not keys.is_few:
        keys.show(range(len(keys.classes)))
    try:
        while question := _next(interview):
            _show(question, columns, f"{interview.n_answers + 1:,} of {interview.n:,}")
            if not keys.is_few:
                output.tell(f"The likeliest of {len(keys.classes):,} classes:", "dim")
            keys.show(range(len(keys.classes)) if keys.is_few else question.likeliest[:_LIKELIEST])
            match _reply(keys, is_instant):
                case Command.quit:
                    return False
                case Command.undo if interview.done:
                    interview.undo()
                case Command.undo:
                    output.tell("There is nothing to undo.")
                case reply:
                    interview.answer(reply if isinstance(reply, str) else SKIPPED)
    except EOFError:
        output.err.line()
        output.tell("The input has ended.")
        return False
    except KeyboardInterrupt:
        output.err.line()
        output.tell("Your answers are kept. The model is being saved: Ctrl-C again stops that.")
        return True
    if interview.n_answers < interview.n:
        output.tell(interview.why_ended)
    return False


def _next(interview: "Interview") -> "Question | None":
    with nullcontext() if interview.waiting else output.showing_progress():
        return interview.next()


def _show(question: "Question", columns: list[str], count: str) -> None:
    output.err.line()
    output.tell(f"{count} · row {question.row + 1:,}", "bold")
    grid, cells = Table.grid(padding=(0, 2)), question.cells.row(0, named=True)
    grid.add_column(style="dim", max_width=24, overflow="fold")
    grid.add_column(overflow="fold")
    for name in columns[:_MOST_COLUMNS]:
        text = " ".join(wording.as_text(cells[name]).split())
        text = text[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS)
        grid.add_row(output.plain(name), output.plain(text))
    output.err.print(grid)
    if rest := columns[_MOST_COLUMNS:]:
        output.tell(f"… and {len(rest):,} more columns", "dim")


def _reply(keys: Keys, is_instant: bool) -> str | Command:
    while True:
        output.tell(f"{keys.commands} > ", end="")
        if not (typed := typer.getchar() if is_instant else sys.stdin.readline()):
            raise EOFError
        reply = typed.strip()
        found = keys.meanings(reply, in_part=not is_instant) if reply else []
        if found == [Command.list]:
            output.err.line()
            keys.show(range(len(keys.classes)))
        elif len(found) == 1:
            output.tell(f"→ {getattr(found[0], 'name', found[0])}")
            return found[0]
        elif found:
            output.tell(f"{quoted([reply])} could be any of these:")
            keys.show([code for code, name in enumerate(keys.classes) if name in found])
        else:
            output.tell(f"{quoted([reply])} is no key or class." if reply else "")


def show_changes(asked: "Asked", after: Mapping[str, Any]) -> None:
    before, n = asked["before"], asked["answers"]
    if not n:
        output.say("There are no new answers.")
        return
    output.say(f"What {n:,} new answer{'s' * (n > 1)} changed:", "bold")
    most = {
        name: max(p, before["class_balance"][name]) for name, p in after["class_balance"].items()
    }
    names = sorted(most, key=lambda name: -most[name])[:_MOST_CLASSES]
    output.show_table(
        ["class", *(f"{_basis(s)} share {t}" for s, t in ((before, "before"), (after, "now")))],
        ([name, _share(before, name), _share(after, name)] for name in names),
    )
    if len(most) > len(names):
        output.say(f"… and {len(most) - len(names):,} rarer classes.")
    moves = [f"{c['rows']:,} from {c['old']} to {c['new']}" for c in asked["changes"]]
    listed = ", ".join(moves[:_MOST_CHANGES]) + ", …" * (len(moves) > _MOST_CHANGES)
    output.say(
        f"{asked['changed']:,} of {after['rows']:,} rows changed class"
        + (f": {listed}." if moves else ".")
    )
    output.say(f"The answers are in {asked['sheet']}. Pass it to later fits with --answers.")


def _basis(summary: Mapping[str, Any]) -> str:
    return wording.basis_word(summary["class_balance_basis"])


def _share(summary: Mapping[str, Any], name: Any) -> str:
    share, ends = summary["class_balance"][name], summary["class_balance_interval"][name]
    return wording.percent(share) + wording.within(ends)
