"""The files of a piece of work, and how one is kept in step with the disk."""

from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Self

from weakly.base.disk import replacing
from weakly.base.errors import WeaklyError, first_line
from weakly.tables import Table, check_output


@dataclass(frozen=True)
class Files:
    """All but the rules are named after the table, and lie beside the rules."""

    rules: Path
    labels: Path
    sample: Path
    notes: Path
    model: Path
    predictions: Path
    report: Path

    @classmethod
    def of(cls, table: Table, rules: Path | None, inputs: list[Path]) -> Self:
        data = Path(table.name).expanduser()
        if not data.is_file() and not data.is_dir() and not set(table.name) & set("*?["):
            raise WeaklyError("The workbench needs a table on disk, which it can read again.")
        if rules and rules.suffix.lower() == ".py":
            raise WeaklyError("The workbench edits rules in TOML, and runs no Python file.")
        if not (rules or data.exists()):
            raise WeaklyError("With a glob, name the rules file: --rules FILE. It may be new.")
        named_after = rules if rules and not data.exists() else data
        stem = Path(named_after.absolute().name.removesuffix(".gz")).stem
        rules = rules or data.parent / f"{stem}.rules.toml"
        endings = "labels.csv sample.csv workbench.json weakly predictions.csv report.html"
        files = cls(rules, *(rules.with_name(f"{stem}.{end}") for end in endings.split()))
        for path in vars(files).values():
            check_output(path, [*table.files, *inputs])
            if data.resolve() in path.resolve().parents or fnmatch(
                str(path.absolute()), str(data.absolute())
            ):
                raise WeaklyError(f"{path} would become part of {data}. Put --rules elsewhere.")
        return files


class WatchedFile:
    """A file that other programs may change too. What they write is never overwritten."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.content: bytes | None = None  # as last read or written; None if there was no file
        self.problem: str | None = None  # why that can't be used
        self.parse(None)
        self.refresh()

    def parse(self, content: bytes | None) -> None:
        """Take in the file, or raise and keep what was there before."""
        raise NotImplementedError

    def refresh(self) -> bool:
        """Pick up a change from outside, and say whether there was one."""
        before = self.content, self.problem
        try:
            content = self._read()
            if content != self.content:
                self.content, self.problem = content, None
                self.parse(content)
        except OSError as error:
            self.content, self.problem = b"?", f"Can't read {self.path}: {error.strerror}."
        except ValueError as error:
            self.problem = f"{self.path}: {first_line(error).removeprefix(f'{self.path}: ')}"
        return (self.content, self.problem) != before

    def write(self, content: bytes) -> None:
        if self.problem:
            raise WeaklyError(f"Nothing was changed, as the file needs mending. {self.problem}")
        with replacing(self.path) as draft:
            draft.write_bytes(content)
            if self._read() != self.content:
                raise WeaklyError(f"{self.path} has just been changed elsewhere. Try again.")
        self.content = content

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
