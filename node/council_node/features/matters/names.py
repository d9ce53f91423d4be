"""Which matter some ordinary words mean."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import IntEnum

from council_node.base.errors import Conflict, NotFound
from council_node.core.keys.model import name_key
from council_node.features.matters.model import Matter
from council_node.store.words import words_of

# How alike two spellings must be. One slip in five letters passes.
ALIKE = 0.8
# Comparing spellings is quadratic, and a request to continue something is a sentence.
MOST_WORDS = 40
MOST_OFFERED = 10
_FILLER = "a an the of on to for with and my our please let lets s us continue resume pick up work working"
_FILLER_WORDS = frozenset(_FILLER.split()) | frozenset("请继续接着做的吧一下工作")


class Fit(IntEnum):
    NONE = 0
    # They share a word. Enough to offer the matter, not to choose it.
    FAINT = 1
    KEYWORD = 2
    NEAR = 3
    # The words hold a whole name or alias, or are all part of one.
    WORDS = 4
    EXACT = 5


def named(matters: Sequence[Matter], name: str, *, by_alias: bool = True) -> list[Matter]:
    """Those with just this id, or else this name, or else this alias."""
    key = name_key(name)
    return (
        [it for it in matters if it.id == name]
        or [it for it in matters if name_key(it.name) == key]
        or [it for it in matters if by_alias and key in map(name_key, it.aliases)]
    )


def require_one(
    matters: Sequence[Matter], name: str, *, incomplete: bool = False, silent: Sequence[str] = ()
) -> Matter:
    """For a tool that acts on a matter, where a near miss is only suggested."""
    found = named(matters, name)
    if len(found) == 1:
        return found[0]
    if found:
        choices = ", ".join(f"{it.name!r} on node {it.node}" for it in found[:MOST_OFFERED])
        raise Conflict(f"{name!r} fits several matters: {choices}. Give the name of one.")
    near = ", ".join(repr(it.name) for it in resolve(matters, name)[1])
    if incomplete:
        missing, advice = "No node that answered has a", "See list_matters, or retry later."
    else:
        missing, advice = "There is no", "See list_matters, or start one with create_matter."
    if near:
        advice = f"Did you mean {near}?"
    raise NotFound(f"{missing} matter {name!r}. {advice}", matter=name, silent=silent)


def resolve(matters: Sequence[Matter], query: str) -> tuple[Matter | None, list[Matter]]:
    """The one matter that is meant, if there is no doubt, and all those that fit best."""
    if exact := named(matters, query):
        best, fitting = Fit.EXACT, exact
    else:
        asked = words_of(query)[:MOST_WORDS]
        fits = [_fit(matter, asked) for matter in matters]
        best = max(fits, default=Fit.NONE)
        fitting = [matter for matter, fit in zip(matters, fits, strict=True) if fit and fit == best]
    return fitting[0] if len(fitting) == 1 and best > Fit.FAINT else None, fitting[:MOST_OFFERED]


def _fit(matter: Matter, asked: list[str]) -> Fit:
    meant = _significant(asked)
    names = [words for name in (matter.name, *matter.aliases) if (words := words_of(name))]
    keywords = [words for keyword in matter.keywords if (words := words_of(keyword))]
    if not meant:
        return Fit.NONE
    if any(meant == _significant(name) for name in names):
        return Fit.EXACT
    if any(_holds(asked, name) or (_is_enough(meant) and set(meant) <= set(name)) for name in names):
        return Fit.WORDS
    if any(_nearly_holds(meant, _significant(name)) for name in names):
        return Fit.NEAR
    if any(_holds(asked, keyword) for keyword in keywords):
        return Fit.KEYWORD
    known = {word for words in (*names, *keywords, words_of(matter.description)) for word in words}
    return Fit.FAINT if _is_enough([word for word in meant if word in known]) else Fit.NONE


def _significant(words: list[str]) -> list[str]:
    return [word for word in words if word not in _FILLER_WORDS] or words


def _is_enough(words: list[str]) -> bool:
    """One letter or one Chinese character says too little."""
    return sum(map(len, words)) > 1


def _stretches(words: list[str], length: int) -> list[list[str]]:
    return [words[start : start + length] for start in range(len(words) - length + 1)]


def _holds(words: list[str], phrase: list[str]) -> bool:
    return phrase in _stretches(words, len(phrase))


def _nearly_holds(words: list[str], name: list[str]) -> bool:
    # "Phase 2" is no slip for "phase 3".
    numbers = {word for word in words if _has_digit(word)}
    if numbers and not numbers >= {word for word in name if _has_digit(word)}:
        return False
    whole = any(_alike(stretch, name) for stretch in (words, *_stretches(words, len(name))))
    return whole or any(_alike(words, part) for part in _stretches(name, len(words)))


def _alike(some: list[str], others: list[str]) -> bool:
    matcher = SequenceMatcher(a="".join(some), b="".join(others), autojunk=False)
    return matcher.real_quick_ratio() >= ALIKE and matcher.ratio() >= ALIKE


def _has_digit(word: str) -> bool:
    return any(character.isdigit() for character in word)
