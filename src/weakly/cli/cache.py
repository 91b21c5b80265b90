"""`weakly cache`."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from weakly.cli import output
from weakly.cli.options import Json


class Kind(StrEnum):
    embeddings = "embeddings"
    prompts = "prompts"
    rules = "rules"


def cache(
    kind: Annotated[Kind | None, Argument(help="The one kind of result to clear.")] = None,
    clear: Annotated[bool, Option("--clear", help="Delete what the cache holds.")] = False,
    as_json: Json = False,
) -> None:
    """Show or clear the cache of embeddings, prompts' replies and rules' votes."""
    from weakly.compute import cache

    if clear:
        cache.clear([kind] if kind else cache.KINDS)
    folder, limit, held = cache.folder(), cache.size_limit(), cache.usage()
    if as_json:
        output.show_json({"folder": folder and str(folder), "limit_bytes": limit, "kinds": held})
    elif folder is None:
        output.say("The cache is off. WEAKLY_CACHE names its folder.")
    else:
        used = sum(each["bytes"] for each in held)
        output.say(f"{folder} holds {used / 1e6:,.1f} MB, of at most {limit / 1e6:,.0f} MB.")
        for each in held:
            output.say(
                f"{each['kind']}: {each['entries']:,} entries, {each['bytes'] / 1e6:,.1f} MB"
            )
