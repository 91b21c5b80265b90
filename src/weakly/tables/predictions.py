"""Names for the columns that are added to a user's table."""

from collections.abc import Sequence
from itertools import count

from weakly.errors import warn
from weakly.names import fold


def free_names(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """`names`, all with one suffix if that is what keeps them apart from the `taken` ones."""
    keys = {fold(name) for name in taken}
    suffixes = (f"_{n}" if n > 1 else "" for n in count(1))
    suffix = next(s for s in suffixes if not keys & {fold(name + s) for name in names})
    if suffix:
        warn(f"The table's own columns are kept: the new ones are {names[0] + suffix!r} and so on.")
    return [name + suffix for name in names]
