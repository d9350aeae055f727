"""Whether two tasks are about the same thing: by the paths they name, or by their words."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from a2a_tui.protocol.request import Request

_MOST_PATHS = 200
_WILDCARD = re.compile(r"[*?]")
_FILLERS = "a an and as at be by for from in into is it of on or our so that the this to with"
_USUAL_VERBS = "add fix implement make please update"
_AROUND_A_NAME = re.compile(r"\b\w+/(?=\w)|(?<=\w)\.[a-z]{1,4}\b")
"""A path's folders and suffix, which unrelated tasks have in common."""
_SIMILAR = 0.6


def scope_of(request: Request) -> list[str]:
    """Return a request's paths or patterns from the repository's root; "" is all of it."""
    given = request.params.get("scope")
    paths = [given] if isinstance(given, str) else given if isinstance(given, list) else []
    named = (path.strip()[:500] for path in paths[:_MOST_PATHS] if isinstance(path, str))
    return [posixpath.normpath("/" + p.replace("\\", "/")).strip("/") for p in named if p]


def meeting(scope: Iterable[str], others: Iterable[str]) -> list[str]:
    """Return those of `others` that lie in the scope or contain a part of it."""
    own = [path.casefold() for path in scope]
    return [other for other in others if any(_meet(path, other.casefold()) for path in own)]


def literal_start(path: str) -> str:
    """Return a path up to its first wildcard, in the letter case in which paths are compared."""
    return _WILDCARD.split(path, maxsplit=1)[0].casefold()


def is_similar(one: str, other: str) -> bool:
    words, others = _words(one), _words(other)
    shared = len(words & others)
    return shared >= 2 and 2 * shared / (len(words) + len(others)) >= _SIMILAR


def _meet(one: str, other: str) -> bool:
    if _WILDCARD.search(one) and _WILDCARD.search(other):
        (start, *_, end), (their_start, *_, their_end) = map(_WILDCARD.split, (one, other))
        starts = start.startswith(their_start) or their_start.startswith(start)
        return starts and (end.endswith(their_end) or their_end.endswith(end))
    return _contains(one, other) or _contains(other, one)


def _contains(outer: str, inner: str) -> bool:
    if not outer or f"{inner}/".startswith(f"{outer}/"):
        return True
    # Brackets are part of many routes' names, so only * and ? are wildcards.
    pattern = outer.replace("[", "[[]").replace("**/", "*")
    return bool(_WILDCARD.search(outer)) and fnmatchcase(inner, pattern)


@lru_cache(maxsize=16)
def _words(text: str) -> set[str]:
    named = _AROUND_A_NAME.sub("", text[:2000].casefold())
    words = set(re.findall(r"\w+", named)) - {*_FILLERS.split(), *_USUAL_VERBS.split()}
    return {word[:5].removesuffix("s") for word in words}
